/* Chooses each call's lane, and runs the slow one: the add-ons, the program's filters, the guards and the monitor. */
#pragma once

#include "sandboxd/abi/addons.h"
#include "sandboxd/monitor/monitor.h"
#include "sandboxd/runtime/code/lane_table.h"
#include "sandboxd/runtime/cpu/call_maker.h"

/* The monitor, as it runs inside the program. */
extern struct monitor runtime_monitor;

/* Sets up runtime_monitor, and fills the table of lanes from the policy. */
void dispatch_start(void);

/* Whether the call's number alone allows it, and neither an add-on nor a filter of the program's has a say. */
bool dispatch_is_plain(enum call_id call);

/* The slow lane, for the call in the running thread's registers. */
void dispatch(void);

/* For an add-on's `around`: takes the call through the later add-ons, and on to its outcome. */
struct outcome dispatch_after(enum addon_id addon, struct call *call);

/* For mvx, which takes nearly every call from the fast lane: whether that would have forwarded this one. */
bool dispatch_would_forward(const struct call *call);
/* As dispatch_after(), with the shortcuts of a run without mvx. */
struct outcome dispatch_after_mvx(struct call *call);
