/**
 * Makes a stock Flink call the agent.
 *
 * <p>{@link tautline.flink.hooks.Places} lists the places in Flink that the agent must hear of, and
 * {@link tautline.flink.hooks.Hooks} has a method for each. The {@link
 * tautline.flink.hooks.Transformer} adds those calls to Flink's classes as they are loaded.
 */
package tautline.flink.hooks;
