/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PMUPROF_SLICE_H
#define _PMUPROF_SLICE_H

struct pmuprof_thread;

/* Context: process, with thread->lock held. */
int pmuprof_slices_start(struct pmuprof_thread *thread);
void pmuprof_slices_rotate(struct pmuprof_thread *thread);
void pmuprof_slices_flush(struct pmuprof_thread *thread);
void pmuprof_slices_finish(struct pmuprof_thread *thread);

#endif /* _PMUPROF_SLICE_H */
