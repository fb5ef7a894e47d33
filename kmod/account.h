/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PMUPROF_ACCOUNT_H
#define _PMUPROF_ACCOUNT_H

#include <linux/uidgid.h>

struct pmuprof_account;

struct pmuprof_account *pmuprof_account_add_session(kuid_t uid);
void pmuprof_account_remove_session(struct pmuprof_account *account);

/* Context: any. */
bool pmuprof_account_add_counters(struct pmuprof_account *account, unsigned int nr);
void pmuprof_account_remove_counters(struct pmuprof_account *account, unsigned int nr);

#endif /* _PMUPROF_ACCOUNT_H */
