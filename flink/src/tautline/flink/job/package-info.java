/**
 * Says what a Flink job does in the terms of {@code docs/model.md}.
 *
 * <p>The job manager numbers the subtasks in a {@link tautline.flink.job.Plan}, which travels to
 * the task managers in the job's configuration. Each {@link tautline.flink.job.Subtask} is a
 * worker. A network buffer is a data message, and the room that it leaves is a capacity message.
 * The {@link tautline.flink.job.JobManager} is one more worker, on which checkpoints close.
 */
package tautline.flink.job;
