// SPDX-License-Identifier: MIT
#include "sources/source.h"

#include <errno.h>
#include <stdio.h>

int source_setenv(struct source_context *context, const char *name, const char *value)
{
	size_t name_length = strlen(name);
	char **slot = NULL, *setting;

	if (asprintf(&setting, "%s=%s", name, value) < 0)
		return -ENOMEM;
	array_for_each(old, &context->environment)
		if (!strncmp(*old, setting, name_length + 1))
			slot = old;
	if (!slot)
		slot = array_push(&context->environment);
	if (!slot) {
		free(setting);
		return -ENOMEM;
	}
	free(*slot);
	*slot = setting;
	return 0;
}

int source_add_stream(struct source_context *context, struct stream *stream)
{
	return array_append(&context->streams, stream) ? 0 : -ENOMEM;
}
