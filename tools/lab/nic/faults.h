/* Faults, injected by name. docs/development/lab.md describes each. */
#ifndef NIC_FAULTS_H
#define NIC_FAULTS_H

#include "card.h"

/* @line is a name and its arguments, and is overwritten. Returns NULL or a complaint. */
const char *fault_inject(struct function *fn, char *line);

#endif
