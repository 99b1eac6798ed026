/* Ranks compute, pass a value round a ring and agree on a sum. Rank 2 computes four times as long.
 * With the argument "nonblocking", the ring uses MPI_Irecv, MPI_Isend and MPI_Waitall. */

#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { ROUNDS = 10, SLOW_RANK = 2, STEP_MICROSECONDS = 20000 };

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int nonblocking = argc > 1 && strcmp(argv[1], "nonblocking") == 0;
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;

    /* Pairs of ranks also meet on a communicator of their own. */
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &pair);

    int received = 0, sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        usleep(STEP_MICROSECONDS * (rank == SLOW_RANK ? 4 : 1));
        if (nonblocking) {
            MPI_Request requests[2];
            MPI_Irecv(&received, 1, MPI_INT, previous, 0, MPI_COMM_WORLD, &requests[0]);
            MPI_Isend(&rank, 1, MPI_INT, next, 0, MPI_COMM_WORLD, &requests[1]);
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        } else {
            MPI_Send(&rank, 1, MPI_INT, next, 0, MPI_COMM_WORLD);
            MPI_Recv(&received, 1, MPI_INT, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        MPI_Barrier(pair);
        MPI_Allreduce(&received, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0) {
        printf("%d\n", sum);
    }
    MPI_Finalize();
    return 0;
}
