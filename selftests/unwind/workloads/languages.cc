// SPDX-License-Identifier: GPL-2.0
// Mangled names, inlined functions and exceptions.
#include "lib/spin.h"

extern "C" void rust_legacy() __asm__("_ZN4demo6solver4step17h0123456789abcdefE");
extern "C" void rust_v0() __asm__("_RNvNtCs1234_4demo4grid5sweep");
extern "C" void fortran() __asm__("__physics_MOD_advance");

FRAME void fortran()
{
	spin(100000);
}

FRAME void rust_v0()
{
	fortran();
}

FRAME void rust_legacy()
{
	rust_v0();
}

namespace demo
{
template <typename T> struct Solver {
	__attribute__((always_inline)) void relax(T)
	{
		[]() FRAME { rust_legacy(); }(); // the lambda's call
	}

	FRAME void run(T value)
	{
		relax(value); // the inlined call
	}
};

FRAME void fail(int value)
{
	throw value;
}

FRAME void throw_loop()
{
	for (uint64_t end = thread_cpu_us() + 100000; thread_cpu_us() < end;) {
		try {
			fail(1);
		} catch (int) {
			busy_loop(100);
		}
	}
}
} // namespace demo

int main(int argc, char **)
{
	if (argc > 1)
		demo::throw_loop();
	else
		demo::Solver<double>().run(1);
}
