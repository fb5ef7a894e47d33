/* SPDX-License-Identifier: MIT */
/* pmuprof's own file format: Documentation/file-format.md. */
#ifndef FORMATS_NATIVE_H
#define FORMATS_NATIVE_H

#include <prof/profile.h>

/* Reads @path, which may be a pipe. prof_profile_save() is its inverse. */
int native_load(const char *path, struct prof_profile **out, struct prof_error *err);

/* The same between a profile and the bytes of a file. *@bytes is to be freed. */
int native_encode(const struct prof_profile *profile, void **bytes, size_t *size,
		  struct prof_error *err);
int native_decode(const void *bytes, size_t size, struct prof_profile **out,
		  struct prof_error *err);

#endif /* FORMATS_NATIVE_H */
