package tautline.flink.hooks;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.flink.shaded.asm9.org.objectweb.asm.ClassReader;
import org.apache.flink.shaded.asm9.org.objectweb.asm.ClassVisitor;
import org.apache.flink.shaded.asm9.org.objectweb.asm.ClassWriter;
import org.apache.flink.shaded.asm9.org.objectweb.asm.MethodVisitor;
import org.apache.flink.shaded.asm9.org.objectweb.asm.Opcodes;
import org.apache.flink.shaded.asm9.org.objectweb.asm.Type;
import tautline.flink.job.Recorder;

/**
 * Adds a tag and the calls of its hooks to one class, with Flink's own copy of ASM.
 *
 * <p>The added code has no branch and no local variable, and passes every reference as an {@code
 * Object}. So the class's stack map frames stay valid, and it cannot fail verification.
 */
final class Weaver extends ClassVisitor {
    private static final String HOOKS = "tautline/flink/hooks/Hooks";
    private static final String TAGGED = "tautline/flink/job/Tagged";
    private static final String TAG = "tautlineTag";
    private static final String OBJECT = "Ljava/lang/Object;";

    private final List<Hook> hooks;
    private final List<Hook> unplaced;
    private String owner;

    private Weaver(ClassVisitor next, List<Hook> hooks) {
        super(Opcodes.ASM9, next);
        this.hooks = hooks;
        unplaced = new ArrayList<>(hooks);
    }

    /** Returns the changed class. A hook that does not fit is left out, and reported. */
    static byte[] weave(byte[] bytes, List<Hook> hooks) {
        ClassReader reader = new ClassReader(bytes);
        ClassWriter writer = new ClassWriter(reader, ClassWriter.COMPUTE_MAXS);
        Weaver weaver = new Weaver(writer, hooks);
        reader.accept(weaver, 0);
        weaver.unplaced.stream()
                .map(hook -> "This release of Flink has no " + hook.place() + " that the agent "
                        + "knows, so the recording lacks " + hook.loss + ".")
                .distinct()
                .forEach(Recorder::unobserved);
        return writer.toByteArray();
    }

    @Override
    public void visit(int version, int access, String name, String signature, String parent,
            String[] interfaces) {
        owner = name;
        String[] all = Arrays.copyOf(interfaces, interfaces.length + 1);
        all[interfaces.length] = TAGGED;
        super.visit(version, access, name, signature, parent, all);
    }

    @Override
    public MethodVisitor visitMethod(int access, String name, String descriptor, String signature,
            String[] exceptions) {
        MethodVisitor next = super.visitMethod(access, name, descriptor, signature, exceptions);
        boolean isStatic = (access & Opcodes.ACC_STATIC) != 0;
        List<Hook> own = hooks.stream()
                .filter(hook -> (access & Opcodes.ACC_BRIDGE) == 0 && hook.fits(name, descriptor))
                .filter(hook -> canPassArguments(hook, isStatic, Type.getReturnType(descriptor)))
                .collect(Collectors.toList());
        unplaced.removeAll(own);
        return own.isEmpty() ? next : new HookedMethod(next, own, isStatic, descriptor);
    }

    @Override
    public void visitEnd() {
        int hidden = Opcodes.ACC_PRIVATE | Opcodes.ACC_TRANSIENT | Opcodes.ACC_SYNTHETIC;
        super.visitField(hidden, TAG, OBJECT, null, null).visitEnd();

        MethodVisitor getter =
                super.visitMethod(Opcodes.ACC_PUBLIC, TAG, "()" + OBJECT, null, null);
        getter.visitCode();
        getter.visitVarInsn(Opcodes.ALOAD, 0);
        getter.visitFieldInsn(Opcodes.GETFIELD, owner, TAG, OBJECT);
        getter.visitInsn(Opcodes.ARETURN);
        getter.visitMaxs(0, 0);
        getter.visitEnd();

        MethodVisitor setter =
                super.visitMethod(Opcodes.ACC_PUBLIC, TAG, "(" + OBJECT + ")V", null, null);
        setter.visitCode();
        setter.visitVarInsn(Opcodes.ALOAD, 0);
        setter.visitVarInsn(Opcodes.ALOAD, 1);
        setter.visitFieldInsn(Opcodes.PUTFIELD, owner, TAG, OBJECT);
        setter.visitInsn(Opcodes.RETURN);
        setter.visitMaxs(0, 0);
        setter.visitEnd();
        super.visitEnd();
    }

    /** A hook's descriptor fixes the types of the parameters that it passes, but not these. */
    private static boolean canPassArguments(Hook hook, boolean isStatic, Type result) {
        boolean needsObject =
                hook.arguments.contains(Hook.THIS) || hook.arguments.contains(Hook.TAG);
        return !(needsObject && isStatic)
                && (!hook.arguments.contains(Hook.RESULT) || result.getSort() == Type.OBJECT);
    }

    /** A method with calls at its start, and before each of its returns. */
    private final class HookedMethod extends MethodVisitor {
        private final List<Hook> own;
        private final boolean isStatic;
        private final Type[] parameters;

        HookedMethod(MethodVisitor next, List<Hook> own, boolean isStatic, String descriptor) {
            super(Opcodes.ASM9, next);
            this.own = own;
            this.isStatic = isStatic;
            parameters = Type.getArgumentTypes(descriptor);
        }

        @Override
        public void visitCode() {
            super.visitCode();
            own.stream().filter(hook -> !hook.isAtReturn).forEach(this::call);
        }

        @Override
        public void visitInsn(int opcode) {
            if (opcode >= Opcodes.IRETURN && opcode <= Opcodes.RETURN) {
                own.stream().filter(hook -> hook.isAtReturn).forEach(this::call);
            }
            super.visitInsn(opcode);
        }

        private void call(Hook hook) {
            StringBuilder types = new StringBuilder();
            hook.arguments.forEach(argument -> types.append(push(argument)));
            mv.visitMethodInsn(
                    Opcodes.INVOKESTATIC, HOOKS, hook.callback, "(" + types + ")V", false);
        }

        /** Puts an argument on the stack, and returns the type that the callback has for it. */
        private String push(int argument) {
            if (argument == Hook.RESULT) {
                mv.visitInsn(Opcodes.DUP);
            } else if (argument == Hook.THIS) {
                mv.visitVarInsn(Opcodes.ALOAD, 0);
            } else if (argument == Hook.TAG) {
                mv.visitVarInsn(Opcodes.ALOAD, 0);
                mv.visitMethodInsn(Opcodes.INVOKEVIRTUAL, owner, TAG, "()" + OBJECT, false);
            } else {
                Type type = parameters[argument];
                int slot = Arrays.stream(parameters, 0, argument).mapToInt(Type::getSize).sum();
                mv.visitVarInsn(type.getOpcode(Opcodes.ILOAD), slot + (isStatic ? 0 : 1));
                return type.getSort() == Type.OBJECT ? OBJECT : type.getDescriptor();
            }
            return OBJECT;
        }
    }
}
