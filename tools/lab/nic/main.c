/*
 * A model of a ConnectX-6, deep enough for the stock mlx5_core, mlx5_ib and libmlx5, and a guest's
 * end of the fabric. Its behaviour is inferred from the driver and the published interface;
 * docs/development/lab.md has its limits.
 */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "fabric.h"
#include "machine.h"

static _Noreturn void usage(void)
{
	fputs("usage: model-nic [--infiniband | --vfs N] [--fabric DIR --node N] PORTS QEMU-COMMAND...\n",
	      stderr);
	exit(2);
}

static int parse_number(const char *text, int least, int most)
{
	char *end;
	long value = strtol(text, &end, 10);

	if (end == text || *end || value < least || value > most)
		usage();
	return value;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "infiniband", no_argument, NULL, 'i' },
		{ "vfs", required_argument, NULL, 'v' },
		{ "fabric", required_argument, NULL, 'f' },
		{ "node", required_argument, NULL, 'n' },
		{ 0 },
	};
	static struct card card;
	const char *fabric = NULL;
	int node = 1, vfs = 0, option;

	while ((option = getopt_long(argc, argv, "+", options, NULL)) != -1) {
		if (option == 'i')
			card.infiniband = true;
		else if (option == 'v')
			vfs = parse_number(optarg, 1, MAX_FUNCTIONS - 1);
		else if (option == 'f')
			fabric = optarg;
		else if (option == 'n')
			node = parse_number(optarg, 1, MAX_NODES);
		else
			usage();
	}
	if (argc - optind < 2)
		usage();
	card.port_count = parse_number(argv[optind++], vfs ? 1 : 0, vfs ? 1 : MAX_PORTS);
	card.function_count = card.port_count + vfs;
	card_init(&card);
	if (fabric)
		fabric_join(fabric, node);
	return machine_run(&card, argv + optind, argc - optind);
}
