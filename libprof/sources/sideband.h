/* SPDX-License-Identifier: MIT */
#ifndef SOURCES_SIDEBAND_H
#define SOURCES_SIDEBAND_H

#include "sources/source.h"

/*
 * Mappings and task changes from an inherited dummy perf event, beside either backend that uses
 * perf_event. It takes the backend's events, to see whether any needs context switches.
 */
extern const struct source_ops sideband_source;

#endif
