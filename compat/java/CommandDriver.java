import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Base64;
import org.apache.hadoop.util.ToolRunner;
import org.apache.hadoop.yarn.client.cli.ApplicationCLI;
import org.apache.hadoop.yarn.client.cli.ClusterCLI;
import org.apache.hadoop.yarn.client.cli.LogsCLI;
import org.apache.hadoop.yarn.client.cli.NodeCLI;
import org.apache.hadoop.yarn.client.cli.QueueCLI;
import org.apache.hadoop.yarn.client.cli.YarnCLI;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.webapp.util.WebServiceClient;

/**
 * Runs many of Apache's commands in one JVM. Each line of stdin has a command's words between tabs.
 * Each line of stdout has its exit code and, in Base64, what it printed to stdout.
 */
public class CommandDriver {
  public static void main(String[] arguments) throws Exception {
    PrintStream replies = System.out;
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    WebServiceClient.initialize(new YarnConfiguration());
    for (String line; (line = commands.readLine()) != null; ) {
      ByteArrayOutputStream printed = new ByteArrayOutputStream();
      System.setOut(new PrintStream(printed, true, "UTF-8"));
      int code;
      try {
        code = run(line.split("\t")) & 0xff;
      } catch (Exception uncaught) {
        uncaught.printStackTrace();
        code = 1; // What the JVM exits with.
      }
      replies.println(code + " " + Base64.getEncoder().encodeToString(printed.toByteArray()));
      replies.flush();
    }
    System.exit(0);
  }

  private static int run(String[] words) throws Exception {
    String[] flags = Arrays.copyOfRange(words, 1, words.length);
    switch (words[0]) {
      case "node":
        return run(new NodeCLI(), flags);
      case "queue":
        return run(new QueueCLI(), flags);
      case "cluster":
        return run(new ClusterCLI(), flags);
      case "logs":
        LogsCLI logs = new LogsCLI();
        logs.setConf(new YarnConfiguration());
        return logs.run(flags);
      default:
        return run(new ApplicationCLI(), ApplicationCLI.preProcessArgs(words));
    }
  }

  private static int run(YarnCLI command, String[] flags) throws Exception {
    command.setSysOutPrintStream(System.out);
    command.setSysErrPrintStream(System.err);
    try {
      return ToolRunner.run(command, flags);
    } finally {
      command.stop();
    }
  }
}
