/**
 * Gets each worker's records out of the process, in the format of {@code docs/recording-format.md}.
 *
 * <p>Flink's threads only append to a bounded {@link tautline.flink.output.Timeline}. A thread for
 * each timeline turns its entries into blocks, and writes them to a file or a socket. Nothing here
 * knows of Flink.
 */
package tautline.flink.output;
