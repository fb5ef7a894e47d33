/* SPDX-License-Identifier: MIT */
/*
 * The inside of a profile. Later layers read these structures directly and change them through
 * functions, here and in <prof/profile.h>, except where a comment says otherwise. Arrays move as
 * they grow. Strings are interned, so they never move, are equal only as pointers, and are "" if
 * absent. They are raw bytes: print them through views/text.h.
 */
#ifndef MODEL_PROFILE_H
#define MODEL_PROFILE_H

#include <stdbool.h>

#include <prof/profile.h>

#include "base/build_id.h"
#include "base/map.h"
#include "base/strtab.h"
#include "model/metrics.h"
#include "model/sets.h"

/* Markers that reports know. The child of MARKER_PARTIAL is a marker for the reason. */
#define MARKER_PARTIAL "[partial]"
#define MARKER_UNSAMPLED "[unsampled]"
#define MARKER_KERNEL "[kernel]"
#define MARKER_BLOCKED "[blocked]"
#define MARKER_PREEMPTED "[preempted]"

#define PROFILE_MAX_ITEMS (1U << 28) /* nodes, and any other thing with an id */
#define PROFILE_MAX_INLINED 1024     /* symbols at one address */
#define MODULE_MAX_MAPPINGS 1024     /* further ones, as of generated code, are not kept */

/* Stands for the whole run where a thread is expected. Counter records alone accept it. */
#define ALL_THREADS (PROF_NONE - 1)

/* One executable mapping. */
struct module_mapping {
	uint64_t load_address; /* where it began in the process */
	uint64_t elf_address;  /* the ELF address of that byte */
	uint64_t size;
};

struct module {
	const char *path;
	uint8_t build_id[BUILD_ID_MAX];
	uint32_t build_id_size;
	ARRAY(struct module_mapping) mappings;
	struct map frames; /* ELF address to frame */
};

struct frame {
	union {
		uint64_t address;
		const char *marker;
	};
	uint32_t module;       /* PROF_NONE for a marker */
	uint32_t first_symbol; /* in prof_profile.symbols, outermost function first */
	uint32_t nr_symbols;   /* 0 until it is named */
};

struct node {
	uint32_t parent; /* PROF_NONE for the root, as is its frame */
	uint32_t frame;
	uint32_t recent_child; /* the last one looked up, or PROF_ROOT */
	uint32_t recent_frame; /* that child's, so that checking it touches no other node */
};

/* What a counter saw, for one thread or for the whole run. */
struct counter_record {
	uint64_t raw;
	uint64_t enabled_ns; /* time for which it was wanted */
	uint64_t running_ns; /* time for which it counted */
	double estimate;
	double variance; /* of the estimate */
	bool measured;	 /* false: it never ran, and the estimate means nothing */
};

struct counter_entry {
	uint32_t metric;
	struct counter_record record;
};

struct counter_list {
	ARRAY(struct counter_entry) entries;
};

struct trace_point {
	uint64_t time_ns; /* since run.start_ns */
	uint32_t node;
};

struct thread {
	const char *name;
	const char *host;
	uint32_t pid, tid;
	uint32_t rank;	  /* PROF_NONE outside a parallel job */
	uint32_t members; /* the threads it stands for: 1 until others are folded into it */
	bool vacant; /* folded away, and its id is free; never so in a profile read from a file */
	ARRAY(struct block_table) blocks; /* by kind */
	struct counter_list counters;
	ARRAY(struct trace_point) trace; /* in the order added */
};

struct partial_count {
	uint32_t reason; /* enum prof_partial; a newer file may hold unknown ones */
	uint32_t module; /* where unwinding stopped, or PROF_NONE */
	uint64_t samples;
};

/* Counts of samples. Assign or add to these directly. */
struct quality {
	uint64_t samples; /* delivered, partial ones included */
	uint64_t lost;
	uint64_t thinned;   /* passed over on purpose; the others weigh more */
	uint64_t throttled; /* times that the kernel held a counter back */
};

/* Assign these directly, the strings from profile_intern(). Set @rank before adding threads. */
struct run {
	const char *backend;
	const char *command; /* as a shell would take it */
	const char *host;
	uint32_t rank;	   /* PROF_NONE outside a parallel job, and after a merge */
	uint64_t start_ns; /* since 1970 */
	uint64_t duration_ns;
};

/* How one value is spread over those ranks that have any of it. */
struct spread {
	double sum, squares, min, max;
	uint32_t ranks;
	uint32_t max_rank; /* which has the most, or PROF_NONE if it had no rank */
};

struct spread_row {
	uint64_t key; /* of a context in a view */
	struct spread exclusive, inclusive;
};

/* The spreads of one metric. */
struct spread_table {
	ARRAY(struct spread_row) rows;
	struct map by_key;
};

struct prof_profile {
	struct prof_metrics metrics;
	struct run run;
	struct quality quality;

	ARRAY(struct module) modules;
	ARRAY(struct frame) frames; /* only appended to, so that naming can resume */
	ARRAY(struct prof_symbol) symbols;
	ARRAY(struct node) nodes;
	ARRAY(struct thread) threads;
	ARRAY(struct partial_count) partials;
	ARRAY(const char *) notes;
	struct counter_list counters; /* of the whole run */

	uint32_t merged; /* how many recordings were merged into it; 0 if it is one itself */
	ARRAY(struct spread_table) spreads; /* by metric */

	struct strtab strings;
	struct map module_ids, marker_ids, children, partial_ids, note_ids;
	ARRAY(uint32_t) vacancies;
};

/* NULL is taken as "". Returns NULL only when out of memory. */
const char *profile_intern(struct prof_profile *profile, const char *text);

static inline const struct prof_metric_desc *profile_metric(const struct prof_profile *profile,
							    uint32_t metric)
{
	return &profile->metrics.list.items[metric].desc;
}

static inline bool profile_has_thread(const struct prof_profile *profile, uint32_t thread)
{
	return profile && thread < profile->threads.count && !profile->threads.items[thread].vacant;
}

/* The tree: cct.c */

/* Keeps one mapping for each ELF address, the first seen, however many processes load it. */
int profile_add_mapping(struct prof_profile *profile, uint32_t module,
			struct module_mapping mapping);

/* Each finds or adds. prof_profile_child() is the first and the last in one. */
int profile_frame(struct prof_profile *profile, uint32_t module, uint64_t address, uint32_t *frame);
int profile_marker_frame(struct prof_profile *profile, const char *name, uint32_t *frame);
int profile_node(struct prof_profile *profile, uint32_t parent, uint32_t frame, uint32_t *node);
/* PROF_NONE if there is none. @parent must exist. It writes nothing, not even to a cache. */
uint32_t profile_find_node(const struct prof_profile *profile, uint32_t parent, uint32_t frame);

/* Names a frame, or names it anew. @chain runs from the outermost function. */
int profile_set_symbols(struct prof_profile *profile, uint32_t frame,
			const struct prof_symbol *chain, uint32_t length);
/* The same, where the strings are the profile's already and @chain is not. */
int profile_set_interned_symbols(struct prof_profile *profile, uint32_t frame,
				 const struct prof_symbol *chain, uint32_t length);

/* Threads: thread.c */

int profile_rename_thread(struct prof_profile *profile, uint32_t thread, const char *name);

/*
 * Joins the values and counter records of @from to those of @into, and frees @from, whose id
 * prof_profile_add_thread() will hand out again. Scale it first. Set the members of a thread that
 * only collects others to 0. A thread with a trace is refused with -EBUSY.
 */
int profile_fold_thread(struct prof_profile *profile, uint32_t from, uint32_t into);

int profile_add_trace(struct prof_profile *profile, uint32_t thread, uint64_t time_ns,
		      uint32_t node);

void thread_release(struct thread *thread);

/* Counter records: counters.c. @thread may be ALL_THREADS. */

int profile_set_counter(struct prof_profile *profile, uint32_t thread, uint32_t metric,
			const struct counter_record *record);
/* Adds to the record that is there, as for another thread or rank. */
int profile_join_counter(struct prof_profile *profile, uint32_t thread, uint32_t metric,
			 const struct counter_record *record);
/* NULL if there is none. */
const struct counter_record *profile_counter(const struct prof_profile *profile, uint32_t thread,
					     uint32_t metric);
void counter_record_add(struct counter_record *sum, const struct counter_record *record);

/* Quality: quality.c */

int profile_count_partial(struct prof_profile *profile, uint32_t reason, uint32_t module,
			  uint64_t samples);
uint64_t profile_partial_samples(const struct prof_profile *profile);

/* A few words for a reason, and a sentence on what would cure it. */
const char *partial_reason_name(uint32_t reason);
const char *partial_reason_cure(uint32_t reason, const char *backend);

/* Finds or adds [partial] under the root and the reason under that: the top of a cut path. */
int profile_partial_root(struct prof_profile *profile, uint32_t reason, uint32_t *node);

/* A sentence for the user, shown at the head of reports. A repeated one is kept once. */
int profile_note(struct prof_profile *profile, const char *format, ...) PRINTF_LIKE(2, 3);

/* Spreads over ranks: spread.c */

/* Joins @row to the one with its key. */
int profile_join_spread(struct prof_profile *profile, uint32_t metric,
			const struct spread_row *row);
/* NULL if there is none. */
const struct spread_row *profile_spread(const struct prof_profile *profile, uint32_t metric,
					uint64_t key);

#endif /* MODEL_PROFILE_H */
