package tautline.flink.hooks;

import static tautline.flink.hooks.Hook.RESULT;
import static tautline.flink.hooks.Hook.TAG;
import static tautline.flink.hooks.Hook.THIS;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Every place in Flink that calls the agent. They are the same from Flink 1.20 to 2.3. */
final class Places {
    private static final String RUNTIME = "org/apache/flink/runtime/";
    private static final String NETWORK = RUNTIME + "io/network/";
    private static final String TASKS = "org/apache/flink/streaming/runtime/tasks/";

    /** The hooks of each class. A class that is listed gets a tag, even if it has no hook. */
    private final Map<String, List<Hook>> hooks = new HashMap<>();
    private String owner;
    private String loss;

    private Places() {
    }

    static Map<String, List<Hook>> all() {
        Places places = new Places();
        places.jobs();
        places.subtasks();
        places.chains();
        places.data();
        places.room();
        places.checkpoints();
        return places.hooks;
    }

    private void jobs() {
        loss = "the start and end of jobs";
        in(RUNTIME + "executiongraph/DefaultExecutionGraphBuilder");
        before("buildGraph(L" + RUNTIME + "jobgraph/JobGraph;", "planJob", 0);
        in(RUNTIME + "dispatcher/Dispatcher");
        before("jobReachedTerminalState(L", "endJob", 0);
    }

    private void subtasks() {
        loss = "the start and end of subtasks";
        in(TASKS + "StreamTask");
        before("restoreInternal()", "startSubtask", THIS);
        before("invoke()", "runSubtask", THIS);
        before("notifyEndOfData()", "endSubtask");
        before("cleanUp(", "endSubtask");
        loss = "idle time";
        in(TASKS + "mailbox/TaskMailboxImpl");
        before("take(I)", "awaitMail", 0);
        after("take(I)", "gotMail", 0);
    }

    private void chains() {
        loss = "the operators within chains";
        in(TASKS + "ChainingOutput");
        after("<init>(Lorg/apache/flink/streaming/api/operators/Input;", "chain", THIS, 0);
        aroundOperator("pushToOperator(");
        aroundOperator("emitWatermark(");
        in(TASKS + "CopyingChainingOutput");
        aroundOperator("pushToOperator(");
    }

    private void data() {
        loss = "the buffers between subtasks";
        in(NETWORK + "partition/PipelinedSubpartition");
        before("addBuffer(L" + NETWORK + "buffer/BufferConsumer;", "addBuffer", TAG, 0);
        before("flush()", "flush", TAG);
        after("buildSliceBuffer(", "sliceBuffer", RESULT, TAG);
        in(NETWORK + "partition/BufferWritingResultPartition");
        before("broadcastEvent(L", "broadcastEvent", TAG, 0);
        in(NETWORK + "partition/consumer/InputChannel");
        in(NETWORK + "partition/consumer/SingleInputGate");
        after("transformToBufferOrEvent(L" + NETWORK + "buffer/Buffer;ZL", "receive", RESULT, 2);
    }

    private void room() {
        loss = "the causes of backpressure";
        in(NETWORK + "buffer/LocalBufferPool");
        before("recycle(Lorg/apache/flink/core/memory/MemorySegment;I)", "recycle", TAG, 1);
        before("mayNotifyAvailable(L", "becomeAvailable", TAG, 0);
        before("requestMemorySegmentBlocking(I)", "block", TAG);
        after("requestMemorySegmentBlocking(I)", "unblock", TAG);
        in(NETWORK + "partition/consumer/RemoteInputChannel");
        before("requestSubpartitions()", "requestData", THIS);
        before("notifyBufferAvailable(I)", "grantCredit", THIS, 0);
        in(NETWORK + "partition/PipelinedSubpartitionView");
        after("<init>(L" + NETWORK + "partition/PipelinedSubpartition;", "createView", THIS, 0);
        in(NETWORK + "netty/CreditBasedSequenceNumberingViewReader");
        after("notifySubpartitionsCreated(", "serveRequest", THIS);
        before("addCredit(I)", "addCredit", THIS, 0);
    }

    private void checkpoints() {
        loss = "checkpoints";
        String metadata = "L" + RUNTIME + "checkpoint/CheckpointMetaData;";
        in(TASKS + "SubtaskCheckpointCoordinatorImpl");
        before("checkpointState(" + metadata, "beginCheckpoint", 0);
        before("finishAndReportAsync(Ljava/util/Map;" + metadata, "sendAcknowledgement", 1);
        after("checkpointState(" + metadata, "endCheckpoint", 0);
        in(TASKS + "RegularOperatorChain");
        before("checkpointStreamOperator(L", "beginSnapshot", 0);
        in(RUNTIME + "checkpoint/CheckpointCoordinator");
        after("createPendingCheckpoint(", "triggerCheckpoint", RESULT);
        before("receiveAcknowledgeMessage(L", "receiveAcknowledgement", 0);
        before("completePendingCheckpoint(L", "beginCompletion", 0);
        after("completePendingCheckpoint(L", "endCompletion", 0);
        in(RUNTIME + "jobmaster/JobMaster");
        before("notifyEndOfData(L", "endData", 0);
    }

    private void in(String type) {
        owner = type;
        hooks.putIfAbsent(type, new ArrayList<>());
    }

    private void before(String method, String callback, Integer... arguments) {
        hooks.get(owner).add(new Hook(owner, method, false, callback, List.of(arguments), loss));
    }

    private void after(String method, String callback, Integer... arguments) {
        hooks.get(owner).add(new Hook(owner, method, true, callback, List.of(arguments), loss));
    }

    private void aroundOperator(String method) {
        before(method, "enterOperator", TAG);
        after(method, "leaveOperator", TAG);
    }
}
