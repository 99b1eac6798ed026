"""Writes the archives in this folder: `pip install otf2`, then `python make.py`.

A tick is a third of a nanosecond and the clock starts past 2^53. Times below are in nanoseconds.
"""

import shutil
from contextlib import contextmanager
from pathlib import Path

import otf2
from otf2.definition_writer import DefinitionWriter
from otf2.enums import CollectiveOp, GroupType, Paradigm

ZERO = 3 * 10**16

# The library's InterComm inherits the fields of Comm, which its writer does not take.
write_inter_comm = DefinitionWriter.write_inter_comm
DefinitionWriter.write_inter_comm = lambda writer, ref, name, *fields: write_inter_comm(
    writer, ref, name, *fields[-4:]
)


@contextmanager
def archive(name, between_groups=False):
    """Yield `call`, which logs one region with its events, and two communicators."""
    folder = Path(__file__).parent / name
    shutil.rmtree(folder, ignore_errors=True)
    with otf2.writer.open(str(folder), timer_resolution=3 * 10**9) as trace:
        defs = trace.definitions
        node = defs.system_tree_node("node", parent=defs.system_tree_node("machine"))
        # Locations are defined in another order than their ranks.
        writers = {
            rank: trace.event_writer(
                "Master thread",
                group=defs.location_group(f"P{rank}", system_tree_parent=node),
            )
            for rank in (2, 0, 1)
        }
        locations = [writers[rank]._location for rank in range(3)]
        defs.group("", GroupType.COMM_LOCATIONS, Paradigm.MPI, members=locations)

        def comm(name, ranks):
            return defs.comm(
                name,
                defs.group(name, GroupType.COMM_GROUP, Paradigm.MPI, members=ranks),
            )

        def call(rank, name, start, end, *events):
            writer, region = writers[rank], defs.region(name)
            writer.enter(ZERO + 3 * start, region)
            for time, event, *fields in events:
                getattr(writer, event)(ZERO + 3 * time, *fields)
            writer.leave(ZERO + 3 * end, region)

        world, pair = comm("world", [0, 1, 2]), comm("reversed pair", [2, 1])
        if between_groups:
            first = comm("first", [0]).group
            pair = defs.inter_comm("both", first, groupA=first, groupB=pair.group)
        yield call, world, pair


def collective(call, rank, start, end, operation, comm, root=2**32 - 1):
    events = (
        (start, "mpi_collective_begin"),
        (end, "mpi_collective_end", operation, comm, root, 4, 4),
    )
    call(rank, "MPI_Collective", start, end, *events)


with archive("messages") as (call, world, pair):
    # A late sender, on a communicator whose rank 0 is the world's rank 2.
    call(1, "MPI_Recv", 10, 56, (55, "mpi_recv", 0, pair, 0, 4))
    call(2, "MPI_Send", 50, 52, (50, "mpi_send", 1, pair, 0, 4))
    # An early sender.
    call(0, "MPI_Send", 60, 61, (60, "mpi_send", 1, world, 0, 4))
    call(1, "MPI_Recv", 70, 75, (74, "mpi_recv", 0, world, 0, 4))
    # A late receiver.
    call(0, "MPI_Ssend", 100, 150, (100, "mpi_send", 2, world, 0, 4))
    call(2, "MPI_Recv", 140, 149, (148, "mpi_recv", 0, world, 0, 4))
    # Two receives complete in the other order than they were posted, and a request is reused.
    call(1, "MPI_Irecv", 200, 201, (200, "mpi_irecv_request", 7))
    call(1, "MPI_Irecv", 202, 203, (202, "mpi_irecv_request", 8))
    call(0, "MPI_Isend", 204, 205, (204, "mpi_isend", 1, world, 0, 4, 1))
    call(0, "MPI_Isend", 250, 251, (250, "mpi_isend", 1, world, 0, 4, 2))
    call(1, "MPI_Wait", 210, 256, (255, "mpi_irecv", 0, world, 0, 4, 8))
    call(1, "MPI_Wait", 260, 262, (261, "mpi_irecv", 0, world, 0, 4, 7))
    call(1, "MPI_Irecv", 270, 271, (270, "mpi_irecv_request", 7))
    call(1, "MPI_Cancel", 272, 273, (272, "mpi_request_cancelled", 7))

with archive("collectives") as (call, world, pair):
    for rank, start in enumerate([0, 20, 5]):
        call(rank, "MPI_Init", start, 25)
    for rank, start in enumerate([100, 110, 150]):
        collective(call, rank, start, 155, CollectiveOp.ALLREDUCE, world)
    # The root is rank 1. Rank 0 waits for it, and nobody for rank 2.
    for rank, (start, end) in enumerate([(200, 232), (230, 231), (260, 261)]):
        collective(call, rank, start, end, CollectiveOp.BCAST, world, 1)
    # The root is the pair's rank 0, which is rank 2.
    collective(call, 2, 300, 345, CollectiveOp.REDUCE, pair, 0)
    collective(call, 1, 340, 341, CollectiveOp.REDUCE, pair, 0)

with archive("polls") as (call, world, pair):
    # A loop of tests, with a sleep in it.
    call(0, "MPI_Irecv", 0, 1, (0, "mpi_irecv_request", 7))
    for start in (10, 30, 50):
        call(0, "MPI_Test", start, start + 2, (start + 1, "mpi_request_test", 7))
    call(0, "usleep", 55, 65)
    call(0, "MPI_Test", 70, 74, (73, "mpi_irecv", 1, world, 0, 4, 7))
    call(1, "MPI_Send", 60, 61, (60, "mpi_send", 0, world, 0, 4))
    # A loop of probes.
    for start in (100, 120, 140):
        call(0, "MPI_Iprobe", start, start + 2)
    call(0, "MPI_Recv", 143, 146, (145, "mpi_recv", 1, world, 0, 4))
    call(1, "MPI_Send", 130, 131, (130, "mpi_send", 0, world, 0, 4))
    # Tests with work between them are no loop.
    call(2, "MPI_Irecv", 200, 201, (200, "mpi_irecv_request", 7))
    call(2, "MPI_Test", 210, 212, (211, "mpi_request_test", 7))
    call(2, "compute", 213, 260)
    call(2, "MPI_Test", 261, 264, (263, "mpi_irecv", 1, world, 0, 4, 7))
    call(1, "MPI_Send", 240, 241, (240, "mpi_send", 2, world, 0, 4))

with archive("groups", between_groups=True) as (call, world, between):
    # Rank 1 needs only the other group, which is rank 0, and leaves before rank 2 comes.
    for rank, (start, end) in enumerate([(10, 55), (0, 12), (50, 52)]):
        collective(call, rank, start, end, CollectiveOp.ALLREDUCE, between)
    # Rank 2 broadcasts to rank 0. Rank 1 is in the root's group, and takes no part.
    collective(call, 0, 100, 135, CollectiveOp.BCAST, between, 0)
    collective(call, 1, 101, 102, CollectiveOp.BCAST, between, 2**32 - 3)
    collective(call, 2, 130, 131, CollectiveOp.BCAST, between, 2**32 - 2)
    # In a scan, a rank needs only those below it.
    for rank, (start, end) in enumerate([(220, 221), (200, 245), (240, 241)]):
        collective(call, rank, start, end, CollectiveOp.SCAN, world)
