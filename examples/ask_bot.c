/* From a Machbox position to a move, in C: start `rally bot`, write a line of JSON, and read one back.
 *
 *   cc -o ask_bot examples/ask_bot.c
 *   ./ask_bot rally bot medium
 *
 * It needs only POSIX. Keep the process for the whole game: only its first answer is slow.
 */
#define _POSIX_C_SOURCE 200809L

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct { FILE *requests, *answers; } Bot;
typedef struct { int lane, row; const char *hand; } Racer; /* hand: its cards, or their number if hidden */

static void fail(const char *cause) {
    fprintf(stderr, "%s\n", cause);
    exit(1);
}

static Bot start(char **command) {
    int in[2], out[2];
    pid_t child;
    if (pipe(in) || pipe(out) || (child = fork()) < 0) fail("cannot start a process");
    if (child == 0) {
        dup2(in[0], STDIN_FILENO);
        dup2(out[1], STDOUT_FILENO);
        close(in[1]); /* or the bot would never see the end of its input */
        execvp(command[0], command);
        perror(command[0]);
        _exit(1);
    }
    close(in[0]);
    close(out[1]);
    signal(SIGPIPE, SIG_IGN);
    return (Bot){fdopen(in[1], "w"), fdopen(out[0], "r")};
}

/* Writes the mover's next action into `action`. A larger program would use a JSON library. */
static void choose(Bot bot, Racer mover, Racer rival, char action[64]) {
    fprintf(bot.requests,
            "{\"position\": {\"game\": \"machbox_v1\", \"racers\": ["
            "{\"lane\": %d, \"row\": %d, \"hand\": %s}, {\"lane\": %d, \"row\": %d, \"hand\": %s}]}}\n",
            mover.lane, mover.row, mover.hand, rival.lane, rival.row, rival.hand);
    fflush(bot.requests);

    char *answer = NULL;
    size_t size = 0;
    if (getline(&answer, &size, bot.answers) < 0) fail("the bot has stopped");
    const char *key = strstr(answer, "\"action\":");
    if (!key || sscanf(key, "\"action\": \"%63[^\"]", action) != 1) fail(answer); /* it has an "error" */
    free(answer);
}

int main(int count, char **arguments) {
    if (count < 2) fail("usage: ask_bot rally bot [BOT]");
    Bot bot = start(arguments + 1);

    char action[64];
    choose(bot, (Racer){2, 17, "[\"nitro_3\", \"turn\", \"sand\"]"}, (Racer){3, 19, "2"}, action);
    puts(action);

    fclose(bot.requests);
    wait(NULL);
    return 0;
}
