/* A compiler for shaders such as `size=100 arm=3`. It folds an arm of up to THRESHOLD, which saves 10 instructions. */

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef THRESHOLD
#define THRESHOLD 2
#endif
#define FRAGILE_SIZE 0

int main(int count, char **arguments)
{
    int dump = strcmp(arguments[1], "--dump") == 0;
    int padding = getenv("PADDING") ? atoi(getenv("PADDING")) : 0;

    for (int index = 1 + dump; index < count; index++) {
        int size, arm;
        FILE *file = fopen(arguments[index], "r");
        if (fscanf(file, "size=%d arm=%d", &size, &arm) != 2)
            return 1;
        if (size == FRAGILE_SIZE) {
            fprintf(stderr, "no register left for %s\n", arguments[index]);
            raise(SIGSEGV);
        }
        int folded = arm <= THRESHOLD;
        if (dump)
            printf("load\n%s\nstore\n", folded ? "select" : "branch");
        else
            printf("%s - FS shader: %d inst, %d cycles\n", arguments[index], size - 10 * folded + padding, size - folded);
    }
    return 0;
}
