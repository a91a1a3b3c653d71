// glibc 2.33 to 2.38 make `fstat` with the call that also takes a path. A filter cannot see that the path is empty, so
// each one stops at the tracer. The call used here takes no path, so it needs no stop and can hide nothing.
#include <sys/syscall.h>

long syscall(long number, ...);

int fstat64(int descriptor, void *status) { return syscall(SYS_fstat, descriptor, status); }
