// SPDX-License-Identifier: GPL-2.0
/* Limits on what one user holds, over all of their sessions. */
#include <linux/list.h>
#include <linux/moduleparam.h>
#include <linux/mutex.h>
#include <linux/slab.h>

#include "account.h"

static unsigned int max_sessions = 512;
module_param(max_sessions, uint, 0644);
MODULE_PARM_DESC(max_sessions, "Sessions that one user may have open");

static unsigned int max_counters = 65536;
module_param(max_counters, uint, 0644);
MODULE_PARM_DESC(max_counters, "Threads times events that one user may measure at once");

struct pmuprof_account {
	struct list_head link;
	kuid_t uid;
	unsigned int sessions;
	atomic_long_t counters;
};

static DEFINE_MUTEX(accounts_lock); /* guards the list and the counts of sessions */
static LIST_HEAD(accounts);

static struct pmuprof_account *find_or_create(kuid_t uid)
{
	struct pmuprof_account *account;

	list_for_each_entry(account, &accounts, link) {
		if (uid_eq(account->uid, uid))
			return account;
	}
	account = kzalloc(sizeof(*account), GFP_KERNEL);
	if (account) {
		account->uid = uid;
		list_add(&account->link, &accounts);
	}
	return account;
}

struct pmuprof_account *pmuprof_account_add_session(kuid_t uid)
{
	struct pmuprof_account *account;
	bool allowed;

	mutex_lock(&accounts_lock);
	account = find_or_create(uid);
	allowed = account && ++account->sessions <= READ_ONCE(max_sessions);
	mutex_unlock(&accounts_lock);

	if (!account)
		return ERR_PTR(-ENOMEM);
	if (!allowed) {
		pmuprof_account_remove_session(account);
		return ERR_PTR(-EUSERS);
	}
	return account;
}

void pmuprof_account_remove_session(struct pmuprof_account *account)
{
	mutex_lock(&accounts_lock);
	if (!--account->sessions) {
		WARN_ON_ONCE(atomic_long_read(&account->counters));
		list_del(&account->link);
		kfree(account);
	}
	mutex_unlock(&accounts_lock);
}

bool pmuprof_account_add_counters(struct pmuprof_account *account, unsigned int nr)
{
	if (atomic_long_add_return(nr, &account->counters) <= READ_ONCE(max_counters))
		return true;
	pmuprof_account_remove_counters(account, nr);
	return false;
}

void pmuprof_account_remove_counters(struct pmuprof_account *account, unsigned int nr)
{
	atomic_long_sub(nr, &account->counters);
}
