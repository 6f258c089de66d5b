/* stoker-server: the fork server of `start: spawn`. Only the library starts it. */
#include "loader/spawn/spawn.h"
#include "workers/server.h"

int main(void)
{
    server_run_spawned(spawn_make_body);
}
