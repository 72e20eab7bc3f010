/* Looks up all its arguments at once, and prints "NAME ADDRESS MILLISECONDS" for each.
 * ADDRESS is "none" where the lookup failed. */

#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long long milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static void look_up(const char *name)
{
    struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    const char *address = "none";
    long long started = milliseconds();
    if (getaddrinfo(name, NULL, &hints, &found) == 0)
        address = inet_ntoa(((struct sockaddr_in *)found->ai_addr)->sin_addr);
    printf("%s %s %lld\n", name, address, milliseconds() - started);
}

int main(int count, char **names)
{
    for (int index = 1; index < count; index++) {
        if (fork() == 0) {
            look_up(names[index]);
            return 0;
        }
    }
    while (wait(NULL) > 0)
        continue;
    return 0;
}
