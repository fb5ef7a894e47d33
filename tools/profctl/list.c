// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>

#include "base/error.h"
#include "cli.h"
#include "commands.h"
#include "display.h"
#include "events/lookup.h"
#include "sources/sde.h"
#include "views/text.h"

#define NAME_COLUMNS 34

enum {
	OPTION_JSON = 0x100,
	OPTION_SDE,
};

struct lister {
	char **words;	     /* to search for, ended by NULL */
	json_t *events;	     /* NULL when printing text */
	const char *library; /* whose software-defined events alone are wanted */
	const char *source;
	char heading[128]; /* the last one printed */
	size_t shown;

	/* The event whose unit masks are going by. */
	char event[256], description[1024];
	bool event_matches, event_shown;
};

static const char help[] =
	"Usage: profctl list [OPTION]... [WORD]...\n"
	"Show the events that -e takes, with their unit masks. With WORDs, only those that have each\n"
	"in their name, description or heading, in any letter case; * and ? match whole names.\n"
	"\n"
	"Options:\n"
	"      --json         write JSON\n"
	"      --sde LIBRARY  show the software-defined events of a shared library instead\n"
	"  -h, --help         print this help\n"
	"\n"
	"-e also takes raw codes, as r1a8 or cpu/event=0xa8,umask=1/, and after any counter :u for\n"
	"user mode alone, :k for the kernel alone and :always to keep it from taking turns.\n";

static bool matches(const struct lister *lister, const struct catalog_entry *entry)
{
	for (char **word = lister->words; *word; word++)
		if (!strcasestr(entry->name, *word) && !strcasestr(entry->description, *word) &&
		    !strcasestr(entry->heading, *word) && fnmatch(*word, entry->name, FNM_CASEFOLD))
			return false;
	return true;
}

static bool can_count(const char *name)
{
	struct event_list list = { 0 };
	bool can = !event_list_parse(&list, name, NULL) && !event_list_resolve(&list, NULL, NULL) &&
		   !event_list_pack(&list, 0, NULL);

	event_list_free(&list);
	return can;
}

static int add_json(struct lister *lister, const struct catalog_entry *entry, bool available)
{
	json_t *object = json_pack("{so so}", "name", text_json(entry->name), "description",
				   text_json(entry->description));
	json_t *list = lister->events;

	if (entry->is_unit_mask) {
		list = json_object_get(json_array_get(list, json_array_size(list) - 1),
				       "unit_masks");
	} else if (json_object_update_new(object, json_pack("{so sb s[]}", "heading",
							    text_json(entry->heading), "available",
							    available, "unit_masks"))) {
		json_decref(object);
		return -ENOMEM;
	}
	return json_array_append_new(list, object) ? -ENOMEM : 0;
}

static void print_entry(struct lister *lister, const struct catalog_entry *entry, bool available)
{
	int indent = entry->is_unit_mask ? 4 : 2;

	if (strcmp(lister->heading, entry->heading) != 0) {
		printf("%s%s:\n", lister->heading[0] ? "\n" : "", entry->heading);
		snprintf(lister->heading, sizeof(lister->heading), "%s", entry->heading);
	}
	printf("%*s", indent, "");
	text_write(stdout, entry->name);
	printf("%*s", MAX(2, NAME_COLUMNS - indent - (int)strlen(entry->name)), "");
	text_write(stdout, entry->description);
	puts(available ? "" : " [not available here]");
}

static int show(struct lister *lister, const struct catalog_entry *entry)
{
	bool available = lister->source || entry->is_unit_mask ||
			 can_count(entry->stands_for ?: entry->name);

	/* No CPU has all the combinations of a cache and an outcome. */
	if (!available && entry->is_rare && !*lister->words)
		return 0;
	lister->shown++;
	if (lister->events)
		return add_json(lister, entry, available);
	print_entry(lister, entry, available);
	return 0;
}

/* An event that matches brings all its unit masks, and a unit mask that matches its event. */
static int visit_entry(void *data, const struct catalog_entry *entry)
{
	struct lister *lister = data;
	struct catalog_entry event = *entry;

	if (!entry->is_unit_mask) {
		snprintf(lister->event, sizeof(lister->event), "%s", entry->name);
		snprintf(lister->description, sizeof(lister->description), "%s",
			 entry->description);
		lister->event_shown = lister->event_matches = matches(lister, entry);
		return lister->event_matches ? show(lister, entry) : 0;
	}
	if (!lister->event_matches && !matches(lister, entry))
		return 0;
	if (lister->event_shown)
		return show(lister, entry);
	lister->event_shown = true;
	event.name = lister->event;
	event.description = lister->description;
	event.is_unit_mask = false;
	return show(lister, &event) ?: show(lister, entry);
}

static int visit_source_event(void *data, const char *name, const char *description)
{
	const struct lister *lister = data;

	return visit_entry(data, &(struct catalog_entry){ .heading = lister->source,
							  .name = name,
							  .description = description ?: "" });
}

/* The CPU's own events go last, as there are hundreds. */
static int list_all(struct lister *lister)
{
	int ret = generic_list(visit_entry, lister) ?: ready_set_list(visit_entry, lister);

	for (size_t i = 0; !ret && source_table[i]; i++) {
		lister->source = source_table[i]->name;
		if (source_table[i]->list)
			ret = source_table[i]->list(visit_source_event, lister);
	}
	lister->source = NULL;
	return ret ?: catalog_list_native(NULL, visit_entry, lister);
}

static char *trim(char *word)
{
	size_t length = strlen(word);

	while (length && isspace((unsigned char)word[length - 1]))
		word[--length] = '\0';
	return word + strspn(word, " \t");
}

static int list(struct lister *lister, bool json)
{
	json_t *document = json ? json_pack("{s[]}", "events") : NULL;
	int ret = json && !document ? -ENOMEM : 0;
	struct prof_error err = { 0 };

	for (char **word = lister->words; *word; word++)
		*word = trim(*word);
	lister->events = json_object_get(document, "events");
	if (!ret && lister->library)
		ret = sde_list_library(lister->library, visit_source_event, lister, &err);
	else if (!ret)
		ret = list_all(lister);
	if (!ret && json) {
		json_dumpf(document, stdout, JSON_INDENT(2));
		putchar('\n');
	}
	json_decref(document);
	if (err.code)
		cli_fail(&err);
	else if (ret)
		cli_say("cannot list the events: %s", strerror(-ret));
	else if (!lister->shown)
		cli_say("no event matches");
	return ret || !lister->shown;
}

int cmd_list(int argc, char **argv)
{
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "sde", required_argument, NULL, OPTION_SDE },
		{ 0 },
	};
	struct lister lister = { 0 };
	bool json = false;
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		switch (option) {
		case 'h':
			fputs(help, stdout);
			return EXIT_SUCCESS;
		case OPTION_JSON:
			json = true;
			break;
		case OPTION_SDE:
			lister.library = optarg;
			lister.source = "sde";
			break;
		default:
			return EXIT_USAGE;
		}
	}
	lister.words = argv + optind;
	return list(&lister, json);
}
