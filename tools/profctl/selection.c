// SPDX-License-Identifier: MIT
#include "selection.h"

bool selection_option(struct view_opts *opts, int option, const char *argument)
{
	switch (option) {
	case OPT_THREAD:
		opts->filter.threads = argument;
		return true;
	case OPT_RANK:
		opts->filter.ranks = argument;
		return true;
	case OPT_MODULE:
		opts->filter.modules = argument;
		return true;
	case OPT_FOCUS:
		opts->filter.focus = argument;
		return true;
	case OPT_IGNORE:
		opts->filter.ignore = argument;
		return true;
	case OPT_NO_INLINE:
		opts->no_inline = true;
		return true;
	default:
		return false;
	}
}
