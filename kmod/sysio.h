/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PMUPROF_SYSIO_H
#define _PMUPROF_SYSIO_H

/* The probe slows every system call on the machine, so it is there only while it has users. */
int pmuprof_sysio_get(void);
void pmuprof_sysio_put(void);

#endif /* _PMUPROF_SYSIO_H */
