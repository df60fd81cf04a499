import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;

/** Threads, compiled code, a child, and the two faults that the JVM takes as signals. Then reads a file. */
public class Workload {
    static int descend(int depth) {
        return descend(depth + 1) + 1;
    }

    static int length(String text) {
        try {
            return text.length();
        } catch (NullPointerException expected) {
            return 0;
        }
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println(IntStream.range(0, 500_000).parallel().map(i -> length(i % 9999 == 0 ? null : "" + i)).sum());
        System.gc();
        try {
            descend(0);
        } catch (StackOverflowError expected) {
            System.out.println("overflowed");
        }
        System.out.println(new ProcessBuilder("echo", "child").inheritIO().start().waitFor());
        try {
            System.out.print(Files.readString(Path.of(arguments[0])));
        } catch (IOException error) {
            System.out.println(error);
        }
    }
}
