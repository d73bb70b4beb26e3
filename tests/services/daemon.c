// Stands in for Impala's daemons, as a native program that gdb can attach to. It answers every
// request on -webserver_port with "OK", and ends when its working directory has been deleted.
#include <arpa/inet.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

static void wait_for_requests(int server) {
  const char reply[] = "HTTP/1.0 200 OK\r\n\r\nOK";
  char request[4096];
  struct pollfd waiting = {server, POLLIN, 0};
  struct stat here;
  while (stat(".", &here) == 0 && here.st_nlink > 0) {
    if (poll(&waiting, 1, 1000) < 1) continue;
    int client = accept(server, NULL, NULL);
    if (read(client, request, sizeof request) > 0) send(client, reply, strlen(reply), MSG_NOSIGNAL);
    close(client);
  }
}

int main(int argc, char** argv) {
  struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
  for (int i = 1; i < argc; i++) {
    if (strncmp(argv[i], "-webserver_port=", 16) == 0) address.sin_port = htons(atoi(argv[i] + 16));
  }
  // Otherwise Yama lets only root attach.
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  int server = socket(AF_INET, SOCK_STREAM, 0), on = 1;
  setsockopt(server, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (bind(server, (struct sockaddr*)&address, sizeof address) || listen(server, 16)) return 1;
  wait_for_requests(server);
}
