// SPDX-License-Identifier: GPL-2.0
#include <fstream>
#include <iostream>
#include <string>

#include "lib/spin.h"

static FRAME void save()
{
	std::ofstream file("data");

	for (int i = 0; i < 1000; i++)
		file << "123456789\n";
}

static FRAME void load()
{
	std::ifstream file("data");

	for (std::string word; file >> word;)
		;
}

static FRAME void echo()
{
	for (std::string word; std::cin >> word;)
		std::cout << word << '\n';
}

int main()
{
	save();
	load();
	echo();
}
