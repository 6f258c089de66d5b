#include "test/support/store_server.h"

#include <check.h>
#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

store_server store_server_start(const char *root)
{
    int input[2], output[2];
    char argument[PATH_MAX + 8], port[16] = "", program[] = TEST_BUILD_DIR "/bin/store-server";
    store_server s = {0};
    posix_spawn_file_actions_t actions;
    ck_assert(pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0);
    snprintf(argument, sizeof argument, "root=%s", root);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
    ck_assert_int_eq(
        posix_spawn(&s.pid, program, &actions, NULL, (char *[]){program, argument, NULL}, environ),
        0);
    posix_spawn_file_actions_destroy(&actions);
    close(input[0]);
    close(output[1]);
    ck_assert(read(output[0], port, sizeof port - 1) > 0);
    close(output[0]);
    s.input = input[1];
    s.port = (int)strtol(port, NULL, 10);
    snprintf(s.url, sizeof s.url, "http://127.0.0.1:%d", s.port);
    setenv("AWS_ENDPOINT_URL", s.url, 1);
    return s;
}

void store_server_stop(store_server *s)
{
    kill(s->pid, SIGKILL);
    waitpid(s->pid, NULL, 0);
    close(s->input);
}

static void control(const store_server *s, const char *settings, char answer[1024])
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)s->port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert(fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    dprintf(fd, "GET /_control?%s HTTP/1.1\r\n\r\n", settings);
    ssize_t size = recv(fd, answer, 1023, MSG_WAITALL);
    close(fd);
    answer[size > 0 ? size : 0] = '\0';
    ck_assert_msg(strstr(answer, " 200 "), "the server does not know %s", settings);
}

void store_server_set(const store_server *s, const char *settings)
{
    char answer[1024];
    control(s, settings, answer);
}

int64_t store_server_count(const store_server *s, const char *counter)
{
    char answer[1024];
    control(s, "", answer);
    const char *found = strstr(answer, counter);
    ck_assert_ptr_nonnull(found);
    return strtoll(found + strlen(counter) + strlen("\": "), NULL, 10);
}
