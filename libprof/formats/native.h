/* SPDX-License-Identifier: MIT */
/* pmuprof's own file format: Documentation/file-format.md. */
#ifndef FORMATS_NATIVE_H
#define FORMATS_NATIVE_H

#include <prof/profile.h>

#define NATIVE_VERSION 1

#define NATIVE_MAX_MESSAGE ((1ULL << 31) - 1) /* protobuf's own limit */
/* A message past NATIVE_SMALL_MESSAGE is at most NATIVE_MAX_RATIO times as large as its file. */
#define NATIVE_SMALL_MESSAGE (16ULL << 20)
#define NATIVE_MAX_RATIO 200

/* Reads @path, which may be a pipe. prof_profile_save() is its inverse. */
int native_load(const char *path, struct prof_profile **out, struct prof_error *err);

/* The same between a profile and the bytes of a file. *@bytes is to be freed. */
int native_encode(const struct prof_profile *profile, void **bytes, size_t *size,
		  struct prof_error *err);
int native_decode(const void *bytes, size_t size, struct prof_profile **out,
		  struct prof_error *err);

/* And between a profile and the bare protobuf message. */
int native_pack(const struct prof_profile *profile, void **message, size_t *size,
		struct prof_error *err);
int native_unpack(const void *message, size_t size, struct prof_profile **out,
		  struct prof_error *err);

#endif /* FORMATS_NATIVE_H */
