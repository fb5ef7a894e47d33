/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PMUPROF_CAPTURE_H
#define _PMUPROF_CAPTURE_H

#include <linux/types.h>

/* What must be noted at the very moment of an overflow. */
struct pmuprof_hit {
	struct pmuprof_counter *counter;
	u64 weight;
	u64 exec_id;
	u32 flags; /* PMUPROF_SAMPLE_* */
	u32 nr_kernel_frames;
	const unsigned long *kernel_frames;
};

/*
 * Writes the sample to the ring, or counts it as lost or thinned. With @only_if_cheap, a sample
 * with a costly stack is left alone and false is returned. Context: interrupts off, not NMI.
 */
bool pmuprof_capture(const struct pmuprof_hit *hit, bool only_if_cheap);

#endif /* _PMUPROF_CAPTURE_H */
