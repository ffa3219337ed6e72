import java.io.File;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A Flink job that sums the odd and the even numbers up to 100, once the file named by its argument exists. */
public class FlinkSums {
  public static void main(String[] args) throws Exception {
    File gate = new File(args[0]);
    StreamExecutionEnvironment job = StreamExecutionEnvironment.getExecutionEnvironment();
    job.fromSequence(1, 100)
        .map(number -> after(gate, number), Types.LONG)
        .keyBy(number -> number % 2, Types.LONG)
        .reduce(Long::sum)
        .print("sum");
    job.execute("a job to look for");
  }

  private static long after(File gate, long number) throws InterruptedException {
    while (!gate.exists()) {
      Thread.sleep(100);
    }
    return number;
  }
}
