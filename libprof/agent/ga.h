/* SPDX-License-Identifier: MIT */
#ifndef AGENT_GA_H
#define AGENT_GA_H

#include "agent/hooks.h"

/* Those of struct agent_hooks. */
bool ga_enter(struct ga_call *call);
void ga_leave(struct ga_call *call, const struct agent_regs *regs);

#endif
