// SPDX-License-Identifier: MIT
#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares its own */
#include <libiberty/demangle.h>
#include <stdio.h>

#include "model/profile.h"
#include "symbols/query.h"

/*
 * The compiler's copies and pieces of a function are still that function. OpenMP's outlined
 * regions, NAME._omp_fn.N, are not among these: they are called by the runtime.
 */
static size_t length_without_clone_suffix(const char *symbol)
{
	static const char *const suffixes[] = { "cold",	    "part",	  "isra", "constprop",
						"lto_priv", "localalias", "llvm", "__uniq" };
	size_t length = strcspn(symbol, "@");

	for (const char *dot = symbol; (dot = strchr(dot, '.')) && dot < symbol + length;) {
		size_t word = strcspn(++dot, ".@");

		for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
			if (word == strlen(suffixes[i]) && !strncmp(dot, suffixes[i], word))
				return dot - 1 - symbol;
	}
	return length;
}

/* gfortran writes procedure P of module M as __M_MOD_P. */
static void respell_fortran(char *name)
{
	char *separator = strncmp(name, "__", 2) ? NULL : strstr(name, "_MOD_");

	if (separator) {
		memmove(separator + 2, separator + 5, strlen(separator + 5) + 1);
		separator[0] = separator[1] = ':';
		memmove(name, name + 2, strlen(name + 2) + 1);
	}
}

const char *readable_name(struct prof_profile *profile, const char *symbol, const char *suffix)
{
	char *name = strndup(symbol, length_without_clone_suffix(symbol));
	const char *interned = NULL;
	char *demangled, *whole;

	if (!name)
		return NULL;
	respell_fortran(name);
	demangled = cplus_demangle(name, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
	if (asprintf(&whole, "%s%s", demangled ?: name, suffix) >= 0) {
		interned = profile_intern(profile, whole);
		free(whole);
	}
	free(demangled);
	free(name);
	return interned;
}
