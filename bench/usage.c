/* Runs a command for at most so many seconds of processor time, and prints its exit status (or
 * minus its signal), those seconds and its peak resident bytes. A process starts with its parent's
 * record of peak memory, so the parent has to be this small.
 *
 *   usage SECONDS COMMAND... */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __APPLE__
enum { BYTES_PER_UNIT = 1 };
#else
enum { BYTES_PER_UNIT = 1024 };
#endif

static double seconds(struct timeval time) {
  return (double)time.tv_sec + 1e-6 * (double)time.tv_usec;
}

int main(int argc, char **argv) {
  if (argc < 3) return 2;
  rlim_t limit = strtoul(argv[1], NULL, 10);
  pid_t child = fork();
  if (!child) {
    setrlimit(RLIMIT_CPU, &(struct rlimit){limit, limit});
    if (freopen("/dev/null", "w", stdout)) execvp(argv[2], argv + 2);
    _exit(127);
  }
  int status;
  struct rusage used;
  if (child < 0 || waitpid(child, &status, 0) < 0 || getrusage(RUSAGE_CHILDREN, &used)) return 2;
  printf("%d %f %ld\n", WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
         seconds(used.ru_utime) + seconds(used.ru_stime), used.ru_maxrss * BYTES_PER_UNIT);
  return 0;
}
