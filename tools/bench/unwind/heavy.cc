// SPDX-License-Identifier: MIT
// About two seconds of work for a C++ compiler.
#include <algorithm>
#include <functional>
#include <iostream>
#include <map>
#include <sstream>
#include <unordered_map>
#include <vector>

template <typename T> static size_t tally(int argc, char **argv)
{
	std::unordered_map<T, std::vector<int>> places;
	std::map<T, std::function<bool(T)>> tests;
	std::vector<T> values(argc);

	for (int i = 0; i < argc; i++) {
		std::istringstream(argv[i]) >> values[i];
		places[values[i]].push_back(i);
		tests[values[i]] = [=](T other) { return other < values[i]; };
	}
	std::stable_sort(values.begin(), values.end());
	return std::count_if(values.begin(), values.end(), tests.begin()->second) + places.size();
}

int main(int argc, char **argv)
{
	std::cout << tally<long>(argc, argv) + tally<std::string>(argc, argv) << '\n';
}
