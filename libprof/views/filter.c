// SPDX-License-Identifier: MIT
/* Which threads and which paths a view keeps. */
#include <ctype.h>
#include <fnmatch.h>
#include <regex.h>

#include "base/error.h"
#include "model/join.h"
#include "views/internal.h"
#include "views/text.h"

/* One entry of a comma list. */
struct item {
	const char *text;
	bool numeric;
	unsigned long first, last;
};

struct list {
	char *storage;
	ARRAY(struct item) entries; /* none keeps everything */
};

static char *trim(char *text)
{
	size_t length;

	while (isspace((unsigned char)*text))
		text++;
	for (length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
		text[--length] = '\0';
	return text;
}

static struct item read_item(const char *text)
{
	struct item item = { .text = text };
	char *end;

	if (!isdigit((unsigned char)*text))
		return item;
	item.first = item.last = strtoul(text, &end, 10);
	end += strspn(end, " ");
	if (*end == '-' && isdigit((unsigned char)end[1 + strspn(end + 1, " ")]))
		item.last = strtoul(end + 1, &end, 10);
	item.numeric = !*end && item.first <= item.last;
	return item;
}

static int list_read(struct list *list, const char *text, const char *what, struct prof_error *err)
{
	char *rest, *word;

	if (!text)
		return 0;
	rest = list->storage = strdup(text);
	if (!rest)
		return fail_nomem(err);
	while ((word = strsep(&rest, ","))) {
		word = trim(word);
		if (!*word)
			continue;
		if (!array_append(&list->entries, read_item(word)))
			return fail_nomem(err);
	}
	return list->entries.count ? 0 : fail(err, -EINVAL, "the list of %s is empty", what);
}

static void list_free(struct list *list)
{
	free(list->storage);
	array_free(&list->entries);
}

static bool has_number(const struct list *list, uint32_t number)
{
	array_for_each(item, &list->entries)
		if (item->numeric && number != PROF_NONE && item->first <= number &&
		    number <= item->last)
			return true;
	return !list->entries.count;
}

/* Literally too, since "[vdso]" as a glob is one letter. */
static bool has_name(const struct list *list, const char *name)
{
	array_for_each(item, &list->entries)
		if (!strcasecmp(item->text, name) || !fnmatch(item->text, name, FNM_CASEFOLD))
			return true;
	return !list->entries.count;
}

static bool is_summary(const struct prof_profile *profile)
{
	array_for_each(thread, &profile->threads)
		if (profile->merged && !thread->vacant && !strcmp(thread->name, SUMMARY_THREAD))
			return true;
	return false;
}

int view_select_threads(const struct prof_profile *profile, const struct view_filter *filter,
			bool *threads, struct prof_error *err)
{
	bool any_rank = !filter->ranks, any_thread = !filter->threads;
	struct list names = { 0 }, ranks = { 0 };
	int ret;

	ret = list_read(&names, filter->threads, "threads", err);
	if (!ret)
		ret = list_read(&ranks, filter->ranks, "ranks", err);
	array_for_each(item, &ranks.entries)
		if (!ret && !item->numeric)
			ret = fail(err, -EINVAL, "'%s' is not a rank or a range such as 4-7",
				   item->text);
	for (uint32_t id = 0; !ret && id < profile->threads.count; id++) {
		const struct thread *thread = &profile->threads.items[id];
		bool in_ranks = !thread->vacant && has_number(&ranks, thread->rank);

		threads[id] = in_ranks &&
			      (has_number(&names, thread->tid) || has_name(&names, thread->name));
		any_rank |= in_ranks;
		any_thread |= threads[id];
	}
	list_free(&names);
	list_free(&ranks);
	if (!ret && !any_rank)
		return fail(err, -ENOENT, "the profile has no threads of rank %s%s", filter->ranks,
			    is_summary(profile) ? ": 'merge --summary' kept only their sum" : "");
	if (!ret && !any_thread && is_summary(profile))
		return fail(err, -ENOENT,
			    "no thread matches '%s': 'merge --summary' kept only their sum",
			    filter->threads);
	if (!ret && !any_thread)
		return fail(err, -ENOENT, "no thread matches '%s'; 'profctl info' lists them",
			    filter->threads);
	return ret;
}

static bool frame_matches(const struct prof_profile *profile, const struct frame *frame,
			  const regex_t *regex, const char *pattern)
{
	for (uint32_t i = 0; i < MAX(frame->nr_symbols, 1); i++) {
		char buffer[FRAME_NAME_SIZE];
		const char *name = frame_name(profile, frame, i, buffer);

		if (!strcmp(name, pattern) || (regex && !regexec(regex, name, 0, NULL, 0)))
			return true;
	}
	return false;
}

/* Sets @through for each node whose path has a frame that matches. Returns whether any does. */
static bool mark_paths(const struct prof_profile *profile, const regex_t *regex,
		       const char *pattern, bool *frames, bool *through)
{
	bool any = false;

	for (size_t i = 0; i < profile->frames.count; i++) {
		frames[i] = frame_matches(profile, &profile->frames.items[i], regex, pattern);
		any |= frames[i];
	}
	for (size_t i = 1; i < profile->nodes.count; i++)
		through[i] = through[profile->nodes.items[i].parent] ||
			     frames[profile->nodes.items[i].frame];
	return any;
}

/* A name pasted from a report, such as "[partial]" or "f(int*)", is not meant as an expression. */
static int find_paths(const struct prof_profile *profile, const char *pattern, bool *frames,
		      bool *through, struct prof_error *err)
{
	char problem[128];
	regex_t regex;
	int code;

	if (strpbrk(pattern, "[(*+") && mark_paths(profile, NULL, pattern, frames, through))
		return 0;
	code = regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB);
	if (code) {
		regerror(code, &regex, problem, sizeof(problem));
		return fail(err, -EINVAL, "bad regular expression '%s': %s", pattern, problem);
	}
	mark_paths(profile, &regex, pattern, frames, through);
	regfree(&regex);
	return 0;
}

static int select_by_pattern(struct view *view, const char *pattern, bool keep,
			     struct prof_error *err)
{
	const struct prof_profile *profile = view->profile;
	bool *frames = calloc(profile->frames.count + 1, sizeof(*frames));
	bool *through = calloc(profile->nodes.count, sizeof(*through));
	bool any = false;
	int ret;

	if (frames && through)
		ret = find_paths(profile, pattern, frames, through, err);
	else
		ret = fail_nomem(err);
	for (size_t i = 0; !ret && i < profile->nodes.count; i++) {
		view->kept[i] &= through[i] == keep;
		any |= through[i];
	}
	free(frames);
	free(through);
	if (!ret && keep && !any)
		return fail(err, -ENOENT, "no function matches '%s'", pattern);
	return ret;
}

static int select_by_module(struct view *view, const char *text, struct prof_error *err)
{
	const struct prof_profile *profile = view->profile;
	bool *modules = calloc(profile->modules.count + 1, sizeof(*modules));
	struct list list = { 0 };
	bool any = false;
	int ret;

	ret = modules ? list_read(&list, text, "modules", err) : fail_nomem(err);
	for (size_t i = 0; !ret && i < profile->modules.count; i++) {
		const char *path = profile->modules.items[i].path;

		modules[i] = has_name(&list, path) || has_name(&list, text_basename(path));
	}
	view->kept[PROF_ROOT] = false;
	for (size_t i = 1; !ret && i < profile->nodes.count; i++) {
		const struct frame *frame = &profile->frames.items[profile->nodes.items[i].frame];

		if (frame->module == PROF_NONE)
			view->kept[i] = has_name(&list, frame->marker);
		else
			view->kept[i] = modules[frame->module];
		any |= view->kept[i];
	}
	list_free(&list);
	free(modules);
	if (!ret && !any)
		return fail(err, -ENOENT, "no module matches '%s'; 'profctl info' lists them",
			    text);
	return ret;
}

int view_select_paths(struct view *view, const struct view_filter *filter, struct prof_error *err)
{
	int ret = 0;

	memset(view->kept, true, view->profile->nodes.count * sizeof(*view->kept));
	if (filter->modules)
		ret = select_by_module(view, filter->modules, err);
	if (!ret && filter->focus)
		ret = select_by_pattern(view, filter->focus, true, err);
	if (!ret && filter->ignore)
		ret = select_by_pattern(view, filter->ignore, false, err);
	return ret;
}
