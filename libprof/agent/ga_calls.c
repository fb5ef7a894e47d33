// SPDX-License-Identifier: MIT
/*
 * The wrappers of Global Arrays' pnga_*() layer, which all its language bindings call.
 *
 * Built twice: into the agent, to precede a shared GA, and with GA_LINKED into a static library
 * for the linker's --wrap. The build takes the list of names to wrap from that object.
 */
#include <ga-papi.h>

#include "agent/capture.h"
#include "agent/hooks.h"

#ifdef GA_LINKED
#define SYMBOL(name) "__wrap_pnga_" #name
#define DECLARE_REAL(name, type, parameters) \
	extern type real_##name parameters __asm__("__real_pnga_" #name)
#define REAL(name) real_##name
#define QUERY(name) pnga_##name
#else
#include "agent/next.h"
#define SYMBOL(name) "pnga_" #name
#define DECLARE_REAL(name, type, parameters)   \
	typedef type(*real_##name) parameters; \
	DEFINE_NEXT(pnga_##name)
#define REAL(name) ((real_##name)next_function(&next_pnga_##name))
#define QUERY(name) NEXT(pnga_##name)
DEFINE_NEXT(pnga_inquire);
DEFINE_NEXT(pnga_inquire_name);
#endif

static uint64_t element_size(Integer type)
{
	static const uint8_t sizes[MT_NUMTYPES] = {
		[MT_C_CHAR - MT_BASE] = sizeof(char),
		[MT_C_INT - MT_BASE] = sizeof(int),
		[MT_C_LONGINT - MT_BASE] = sizeof(long),
		[MT_C_LONGLONG - MT_BASE] = sizeof(long long),
		[MT_C_FLOAT - MT_BASE] = sizeof(float),
		[MT_C_DBL - MT_BASE] = sizeof(double),
		[MT_C_LDBL - MT_BASE] = sizeof(long double),
		[MT_C_SCPL - MT_BASE] = 2 * sizeof(float),
		[MT_C_DCPL - MT_BASE] = 2 * sizeof(double),
		[MT_C_LDCPL - MT_BASE] = 2 * sizeof(long double),
		[MT_F_BYTE - MT_BASE] = 1,
		[MT_F_INT - MT_BASE] = sizeof(Integer),
		[MT_F_LOG - MT_BASE] = sizeof(Logical),
		[MT_F_REAL - MT_BASE] = sizeof(Real),
		[MT_F_DBL - MT_BASE] = sizeof(DoublePrecision),
		[MT_F_SCPL - MT_BASE] = sizeof(SingleComplex),
		[MT_F_DCPL - MT_BASE] = sizeof(DoubleComplex),
	};

	return type >= MT_FIRST && type <= MT_LAST ? sizes[type - MT_BASE] : 0;
}

/*
 * The functions below describe a call after it has returned, when GA has checked the arguments.
 * This one names the array, sets the bytes to those of one element, and returns its dimensions.
 */
static Integer one_element(struct ga_call *call, Integer array)
{
	Integer type, dimensions, extents[GA_MAX_DIM];
	char *name;

	QUERY(inquire)(array, &type, &dimensions, extents);
	QUERY(inquire_name)(array, &name);
	call->array = name;
	call->bytes = element_size(type);
	return dimensions;
}

static void elements(struct ga_call *call, Integer array, Integer count)
{
	one_element(call, array);
	call->bytes *= count > 0 ? count : 0;
}

/* Bounds are inclusive. @skip may be NULL, and @field_size 0 for whole elements. */
static void patch(struct ga_call *call, Integer array, const Integer *low, const Integer *high,
		  const Integer *skip, Integer field_size)
{
	Integer dimensions = one_element(call, array);

	call->bytes = (uint64_t)field_size ?: call->bytes;
	for (Integer i = 0; i < dimensions; i++) {
		Integer step = skip && skip[i] > 0 ? skip[i] : 1;

		call->bytes *= high[i] < low[i] ? 0 : (high[i] - low[i]) / step + 1;
	}
}

/*
 * Every wrapper returns what the function left in the register for results, so that one form
 * serves those that return nothing too.
 */
#define WRAPPER(name, kind, describe, parameters, arguments)                   \
	DECLARE_REAL(name, long, parameters);                                  \
	AGENT_EXPORT long wrap_pnga_##name parameters __asm__(SYMBOL(name));   \
	long wrap_pnga_##name parameters                                       \
	{                                                                      \
		const struct agent_hooks *hooks = pmuprof_hooks();             \
		struct ga_call call = { .class = (kind),                       \
					.operation = __COUNTER__,              \
					.site = __builtin_return_address(0) }; \
		struct agent_regs regs;                                        \
		long result;                                                   \
                                                                               \
		if (!hooks || !hooks->ga_enter(&call))                         \
			return REAL(name) arguments;                           \
		result = REAL(name) arguments;                                 \
		call.end = agent_clock(CLOCK_MONOTONIC);                       \
		describe;                                                      \
		capture_regs(&regs);                                           \
		hooks->ga_leave(&call, &regs);                                 \
		return result;                                                 \
	}

/* The same, for a function whose parameters we read: they must be those of GA's header. */
#define CHECKED(type, name, kind, describe, parameters, arguments)                             \
	_Static_assert(__builtin_types_compatible_p(__typeof__(pnga_##name), type parameters), \
		       "pnga_" #name " has changed");                                          \
	WRAPPER(name, kind, describe, parameters, arguments)

#define UNPACK(...) __VA_ARGS__

#define PATCH(name, skip, field_size, parameters, arguments)                         \
	CHECKED(void, name, GA_ONE_SIDED, patch(&call, g, lo, hi, skip, field_size), \
		(Integer g, Integer * lo, Integer * hi, UNPACK parameters),          \
		(g, lo, hi, UNPACK arguments))

#define ELEMENTS(name, parameters, arguments)                    \
	CHECKED(void, name, GA_ONE_SIDED, elements(&call, g, n), \
		(Integer g, void *v, UNPACK parameters), (g, v, UNPACK arguments))

#define COLLECTIVE(name, size, parameters, arguments) \
	CHECKED(void, name, GA_COLLECTIVE, call.bytes = (size), parameters, arguments)

/* No function has more parameters than these, and all are integers or pointers. */
#define OPAQUE(name, kind)                                                                        \
	WRAPPER(name, kind, (void)0,                                                              \
		(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j), \
		(a, b, c, d, e, f, g, h, i, j))

/* clang-format off */
PATCH(get, NULL, 0, (void *buf, Integer *ld), (buf, ld))
PATCH(put, NULL, 0, (void *buf, Integer *ld), (buf, ld))
PATCH(acc, NULL, 0, (void *buf, Integer *ld, void *alpha), (buf, ld, alpha))
PATCH(nbget, NULL, 0, (void *buf, Integer *ld, Integer *request), (buf, ld, request))
PATCH(nbput, NULL, 0, (void *buf, Integer *ld, Integer *request), (buf, ld, request))
PATCH(nbacc, NULL, 0, (void *buf, Integer *ld, void *alpha, Integer *request),
      (buf, ld, alpha, request))
PATCH(nbput_notify, NULL, 0,
      (void *buf, Integer *ld, Integer flags, Integer *at, void *flag, Integer *request),
      (buf, ld, flags, at, flag, request))
PATCH(strided_get, skip, 0, (Integer *skip, void *buf, Integer *ld), (skip, buf, ld))
PATCH(strided_put, skip, 0, (Integer *skip, void *buf, Integer *ld), (skip, buf, ld))
PATCH(strided_acc, skip, 0, (Integer *skip, void *buf, Integer *ld, void *alpha),
      (skip, buf, ld, alpha))
PATCH(periodic, NULL, 0, (void *buf, Integer *ld, void *alpha, Integer op), (buf, ld, alpha, op))
PATCH(get_ghost_block, NULL, 0, (void *buf, Integer *ld), (buf, ld))
PATCH(get_field, NULL, n, (Integer at, Integer n, void *buf, Integer *ld), (at, n, buf, ld))
PATCH(put_field, NULL, n, (Integer at, Integer n, void *buf, Integer *ld), (at, n, buf, ld))
PATCH(nbget_field, NULL, n, (Integer at, Integer n, void *buf, Integer *ld, Integer *request),
      (at, n, buf, ld, request))
PATCH(nbput_field, NULL, n, (Integer at, Integer n, void *buf, Integer *ld, Integer *request),
      (at, n, buf, ld, request))

ELEMENTS(gather, (void *at, Integer from_c, Integer n), (at, from_c, n))
ELEMENTS(scatter, (void *at, Integer from_c, Integer n), (at, from_c, n))
ELEMENTS(scatter_acc, (void *at, Integer from_c, Integer n, void *alpha), (at, from_c, n, alpha))
ELEMENTS(gather2d, (Integer *i, Integer *j, Integer n), (i, j, n))
ELEMENTS(scatter2d, (Integer *i, Integer *j, Integer n), (i, j, n))
ELEMENTS(scatter_acc2d, (Integer *i, Integer *j, Integer n, void *alpha), (i, j, n, alpha))
CHECKED(Integer, read_inc, GA_ONE_SIDED, one_element(&call, g),
	(Integer g, Integer *at, Integer step), (g, at, step))

COLLECTIVE(brdcst, n, (Integer tag, void *buf, Integer n, Integer root), (tag, buf, n, root))
COLLECTIVE(msg_brdcst, n, (Integer tag, void *buf, Integer n, Integer root), (tag, buf, n, root))
COLLECTIVE(pgroup_brdcst, n, (Integer group, Integer tag, void *buf, Integer n, Integer root),
	   (group, tag, buf, n, root))
COLLECTIVE(gop, n * element_size(type), (Integer type, void *x, Integer n, char *op),
	   (type, x, n, op))
COLLECTIVE(pgroup_gop, n * element_size(type),
	   (Integer group, Integer type, void *x, Integer n, char *op), (group, type, x, n, op))
OPAQUE(sync, GA_COLLECTIVE)
OPAQUE(pgroup_sync, GA_COLLECTIVE)
OPAQUE(msg_sync, GA_COLLECTIVE)
OPAQUE(update_ghosts, GA_COLLECTIVE)

OPAQUE(nbwait, GA_WAIT)
OPAQUE(nbtest, GA_WAIT)
OPAQUE(nbwait_notify, GA_WAIT)
OPAQUE(fence, GA_WAIT)
OPAQUE(lock, GA_WAIT)

OPAQUE(initialize, GA_HOUSEKEEPING)
OPAQUE(initialize_ltd, GA_HOUSEKEEPING)
OPAQUE(terminate, GA_HOUSEKEEPING)
OPAQUE(allocate, GA_HOUSEKEEPING)
OPAQUE(deallocate, GA_HOUSEKEEPING)
OPAQUE(overlay, GA_HOUSEKEEPING)
OPAQUE(create, GA_HOUSEKEEPING)
OPAQUE(create_config, GA_HOUSEKEEPING)
OPAQUE(create_irreg, GA_HOUSEKEEPING)
OPAQUE(create_irreg_config, GA_HOUSEKEEPING)
OPAQUE(create_ghosts, GA_HOUSEKEEPING)
OPAQUE(create_ghosts_config, GA_HOUSEKEEPING)
OPAQUE(create_ghosts_irreg, GA_HOUSEKEEPING)
OPAQUE(create_ghosts_irreg_config, GA_HOUSEKEEPING)
OPAQUE(duplicate, GA_HOUSEKEEPING)
OPAQUE(destroy, GA_HOUSEKEEPING)
OPAQUE(create_mutexes, GA_HOUSEKEEPING)
OPAQUE(destroy_mutexes, GA_HOUSEKEEPING)
OPAQUE(pgroup_split, GA_HOUSEKEEPING)
OPAQUE(pgroup_split_irreg, GA_HOUSEKEEPING)
OPAQUE(zero, GA_HOUSEKEEPING)
OPAQUE(fill, GA_HOUSEKEEPING)
OPAQUE(randomize, GA_HOUSEKEEPING)
/* clang-format on */
