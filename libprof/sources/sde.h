/* SPDX-License-Identifier: MIT */
#ifndef SOURCES_SDE_H
#define SOURCES_SDE_H

#include "sources/source.h"

/* Visits the events of the shared library at @path, named as -e takes them. It runs its code. */
int sde_list_library(const char *path, event_visitor visit, void *data, struct prof_error *err);

#endif
