/* SPDX-License-Identifier: MIT */
/*
 * A profile: one calling context tree shared by all threads, with a set of metric values on each
 * (thread, node) that has any. Ids are dense, and a node's id is above its parent's.
 *
 * Functions return 0 or -errno: -EINVAL for a bad id, -E2BIG past a limit of the file format.
 * Strings are copied in; those handed out live as long as the profile. Many threads may read a
 * profile at once, or one may change it.
 */
#ifndef PROF_PROFILE_H
#define PROF_PROFILE_H

#include <stddef.h>
#include <stdint.h>

#include <prof/base.h>
#include <prof/metrics.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The node above every path. It has no frame. */
#define PROF_ROOT 0

struct prof_profile;

/* One function at an address. The layout is final. */
struct prof_symbol {
	const char *function;
	const char *file; /* NULL or "" if unknown */
	uint32_t line;	  /* of the address, or of the call to the next, inlined function; or 0 */
	uint32_t start_line; /* where the function is declared, or 0 */
};

/* Append only. */
struct prof_thread_desc {
	size_t size; /* sizeof as the caller compiled it */
	const char *name;
	const char *host; /* NULL for the profile's */
	uint32_t pid;
	uint32_t tid;
};

/* Append only. */
struct prof_node_desc {
	size_t size;			   /* set by the caller */
	const char *marker;		   /* such as "[partial]"; NULL for an address */
	const char *module;		   /* its path; NULL for a marker */
	uint64_t address;		   /* as the ELF file counts */
	const struct prof_symbol *symbols; /* outermost first; valid until the profile changes */
	uint32_t nr_symbols;
	uint32_t parent; /* PROF_NONE for the root */
};

PROF_API int prof_profile_new(struct prof_profile **out);
PROF_API void prof_profile_free(struct prof_profile *profile);

/* Reads pmuprof's own format or hpcrun-flat. */
PROF_API int prof_profile_open(const char *path, struct prof_profile **out, struct prof_error *err);

/* Replaces @path in one step or not at all. The profile can be changed and saved again. */
PROF_API int prof_profile_save(const struct prof_profile *profile, const char *path,
			       struct prof_error *err);

PROF_API struct prof_metrics *prof_profile_metrics(struct prof_profile *profile);

/* Building */

PROF_API int prof_profile_add_thread(struct prof_profile *profile,
				     const struct prof_thread_desc *desc, uint32_t *thread);

/* Finds or adds a module. It is known by its build id, or by its path if @build_id_size is 0. */
PROF_API int prof_profile_module(struct prof_profile *profile, const char *path,
				 const void *build_id, size_t build_id_size, uint32_t *module);

/* Each finds or adds a child of @parent. @node may point at the variable passed as @parent. */
PROF_API int prof_profile_child(struct prof_profile *profile, uint32_t parent, uint32_t module,
				uint64_t address, uint32_t *node);
PROF_API int prof_profile_marker(struct prof_profile *profile, uint32_t parent, const char *name,
				 uint32_t *node);

/* Names the address of @node, wherever it occurs. @chain runs from the outermost function. */
PROF_API int prof_profile_name_node(struct prof_profile *profile, uint32_t node,
				    const struct prof_symbol *chain, uint32_t length);

/* Updates a value by the metric's own operation. Sampled metrics take prof_profile_sample(). */
PROF_API int prof_profile_update(struct prof_profile *profile, uint32_t thread, uint32_t node,
				 uint32_t metric, union prof_value operand);
/* The same by any operation, on any stored metric. */
PROF_API int prof_profile_apply(struct prof_profile *profile, uint32_t thread, uint32_t node,
				uint32_t metric, enum prof_op op, union prof_value operand);

/* Adds one sample that stands for @weight to a sampled metric and to its companions. */
PROF_API int prof_profile_sample(struct prof_profile *profile, uint32_t thread, uint32_t node,
				 uint32_t metric, double weight);

/* Walking */

PROF_API uint32_t prof_profile_nr_nodes(const struct prof_profile *profile);
PROF_API uint32_t prof_profile_nr_threads(const struct prof_profile *profile);
PROF_API int prof_profile_node(const struct prof_profile *profile, uint32_t node,
			       struct prof_node_desc *desc);
PROF_API int prof_profile_thread(const struct prof_profile *profile, uint32_t thread,
				 struct prof_thread_desc *desc);

/* The node's own value, without its children's. -ENODATA if it was never updated. */
PROF_API int prof_profile_value(const struct prof_profile *profile, uint32_t thread, uint32_t node,
				uint32_t metric, union prof_value *value);

/* Copies out the values of metrics 0 to @count less one, with zeros for what is absent. */
PROF_API int prof_profile_copy_set(const struct prof_profile *profile, uint32_t thread,
				   uint32_t node, union prof_value *values, uint32_t count);

#ifdef __cplusplus
}
#endif

#endif /* PROF_PROFILE_H */
