// SPDX-License-Identifier: MIT
/*
 * The hpcrun-flat file, laid out in Documentation/exports.md. No count in it is trusted: memory is
 * taken only for what has been read.
 */
#include <inttypes.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "formats/bytes.h"
#include "formats/flat.h"

#define MAGIC "HPCRUN-FLAT_______"
#define VERSION "01.00l" /* the last letter is the byte order */
#define MAX_STRING 65535

struct reader {
	FILE *stream;
	const char *name;
	struct prof_flat *flat;
	bool events_only;
	struct prof_error *err;
	char text[2][MAX_STRING + 1];
};

static int damaged(struct reader *reader, const char *cause)
{
	return fail(reader->err, -EBADMSG, "'%s' is damaged near byte %ld: %s", reader->name,
		    ftell(reader->stream), cause);
}

static int read_bytes(struct reader *reader, void *bytes, size_t size)
{
	if (fread(bytes, 1, size, reader->stream) == size)
		return 0;
	if (ferror(reader->stream))
		return fail_errno(reader->err, -errno, "cannot read '%s'", reader->name);
	return fail(reader->err, -EBADMSG, "'%s' is cut short", reader->name);
}

#define read_field(reader, field) read_bytes(reader, field, sizeof(*(field)))

static int read_string(struct reader *reader, char *text)
{
	uint32_t length;
	int ret = read_field(reader, &length);

	if (ret)
		return ret;
	if (length > MAX_STRING)
		return damaged(reader, "a name is longer than 65535 bytes");
	ret = read_bytes(reader, text, length);
	text[length] = '\0';
	if (!ret && strlen(text) != length)
		return damaged(reader, "a name holds a zero byte");
	return ret;
}

/* The first module's events are the profile's; the others must repeat them. */
static int read_event(struct reader *reader, bool first_module, uint32_t id)
{
	struct prof_flat_event event = { sizeof(event), reader->text[0], reader->text[1], 0 };
	const struct prof_flat_event *known;
	int ret;

	ret = read_string(reader, reader->text[0]);
	if (!ret)
		ret = read_string(reader, reader->text[1]);
	if (!ret)
		ret = read_field(reader, &event.period);
	if (ret)
		return ret;
	if (!*event.name || !event.period)
		return damaged(reader, "an event has no name or no period");
	if (first_module)
		return prof_flat_add_event(reader->flat, &event) < 0 ? fail_nomem(reader->err) : 0;
	known = &reader->flat->events.items[id];
	if (strcmp(known->name, event.name) != 0 || known->period != event.period)
		return damaged(reader, "the modules list different events");
	return 0;
}

/* Passes over them if @module is NULL. */
static int read_entries(struct reader *reader, struct flat_module *module, uint32_t event)
{
	uint64_t count, offset, previous = 0;
	uint32_t samples;
	int ret = read_field(reader, &count);

	for (uint64_t i = 0; !ret && i < count; i++) {
		ret = read_field(reader, &samples) ?: read_field(reader, &offset);
		if (ret)
			return ret;
		if (i && offset <= previous)
			return damaged(reader, "the entries are out of order");
		if (module && flat_add_samples(module, event, offset, samples))
			return fail_nomem(reader->err);
		previous = offset;
	}
	return ret;
}

static int read_module(struct reader *reader, bool first)
{
	struct prof_flat_module desc = { .size = sizeof(desc), .path = reader->text[0] };
	struct flat_module *module = NULL;
	uint32_t nr_events;
	int ret;

	ret = read_string(reader, reader->text[0]);
	if (!ret)
		ret = read_field(reader, &desc.load_address);
	if (!ret)
		ret = read_field(reader, &nr_events);
	if (ret)
		return ret;
	if (!first && nr_events != reader->flat->events.count)
		return damaged(reader, "the modules list different numbers of events");
	if (!reader->events_only) {
		int id = prof_flat_add_module(reader->flat, &desc);

		if (id < 0)
			return fail_nomem(reader->err);
		module = &reader->flat->modules.items[id];
	}
	for (uint32_t event = 0; !ret && event < nr_events; event++) {
		ret = read_event(reader, first, event);
		if (!ret && (module || event + 1 < nr_events))
			ret = read_entries(reader, module, event);
	}
	return ret;
}

static bool starts_with_magic(FILE *stream)
{
	char magic[sizeof(MAGIC) - 1];

	return fread(magic, sizeof(magic), 1, stream) && !memcmp(magic, MAGIC, sizeof(magic));
}

static int read_file(struct reader *reader)
{
	char version[sizeof(VERSION)] = "";
	uint32_t nr_modules;
	int ret;

	if (!starts_with_magic(reader->stream))
		return fail(reader->err, -EBADMSG, "'%s' is not a flat profile", reader->name);
	ret = read_bytes(reader, version, strlen(VERSION)) ?: read_field(reader, &nr_modules);
	if (ret)
		return ret;
	if (strcmp(version, VERSION) != 0)
		return fail(reader->err, -ENOTSUP,
			    "'%s' is hpcrun-flat version %s; only %s can be read", reader->name,
			    version, VERSION);
	if (!nr_modules)
		return damaged(reader, "it lists no module");
	if (reader->events_only)
		return read_module(reader, true);
	for (uint32_t module = 0; !ret && module < nr_modules; module++)
		ret = read_module(reader, module == 0);
	if (!ret && getc(reader->stream) != EOF)
		return damaged(reader, "data follows the last module");
	return ret;
}

int flat_read(FILE *stream, const char *name, uint32_t flags, struct prof_flat **out,
	      struct prof_error *err)
{
	struct reader *reader = malloc(sizeof(*reader));
	int ret;

	if (!reader || prof_flat_new(out)) {
		free(reader);
		return fail_nomem(err);
	}
	reader->stream = stream;
	reader->name = name;
	reader->flat = *out;
	reader->events_only = flags & PROF_FLAT_EVENTS_ONLY;
	reader->err = err;
	ret = read_file(reader);
	free(reader);
	if (ret) {
		prof_flat_free(*out);
		*out = NULL;
	}
	return ret;
}

int flat_load(const char *path, uint32_t flags, struct prof_flat **out, struct prof_error *err)
{
	FILE *stream = fopen(path, "re");
	int ret;

	if (!stream)
		return fail_errno(err, -errno, "cannot read '%s'", path);
	ret = flat_read(stream, path, flags, out, err);
	fclose(stream);
	return ret;
}

bool flat_file_detect(const char *path)
{
	struct stat status;
	FILE *stream;
	bool is_flat;

	/* A look into a pipe would take the bytes from its real reader. */
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	stream = fopen(path, "re");
	if (!stream)
		return false;
	is_flat = starts_with_magic(stream);
	fclose(stream);
	return is_flat;
}

static void put_string(FILE *out, const char *text)
{
	size_t length = strnlen(text, MAX_STRING);

	put_integer(out, length, 4);
	fwrite(text, 1, length, out);
}

static void put_event(FILE *out, const struct prof_flat_event *event,
		      const struct flat_histogram *histogram)
{
	put_string(out, event->name);
	put_string(out, event->description);
	put_integer(out, event->period, 8);
	put_integer(out, histogram->entries.count, 8);
	array_for_each(entry, &histogram->entries) {
		put_integer(out, entry->samples, 4);
		put_integer(out, entry->offset, 8);
	}
}

int flat_write(const struct prof_flat *flat, FILE *stream, struct prof_error *err)
{
	if (!flat->modules.count)
		return fail(err, -ENODATA, "a flat profile needs a module, and there is none");
	fputs(MAGIC VERSION, stream);
	put_integer(stream, flat->modules.count, 4);
	array_for_each(module, &flat->modules) {
		put_string(stream, module->desc.path);
		put_integer(stream, module->desc.load_address, 8);
		put_integer(stream, flat->events.count, 4);
		for (uint32_t event = 0; event < flat->events.count; event++)
			put_event(stream, &flat->events.items[event],
				  flat_histogram(module, event));
	}
	return 0;
}

int prof_flat_save(const struct prof_flat *flat, const char *path, struct prof_error *err)
{
	struct output output;
	int ret = output_open(&output, path, err);

	if (ret)
		return ret;
	ret = flat_write(flat, output.stream, err);
	if (!ret)
		return output_commit(&output, err);
	output_discard(&output);
	return ret;
}
