import java.net.InetSocketAddress;
import java.security.PrivilegedExceptionAction;
import org.apache.hadoop.mapreduce.TypeConverter;
import org.apache.hadoop.mapreduce.v2.api.MRClientProtocol;
import org.apache.hadoop.mapreduce.v2.api.protocolrecords.GetJobReportRequest;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.ipc.YarnRPC;
import org.apache.hadoop.yarn.security.client.ClientToAMTokenIdentifier;
import org.apache.hadoop.yarn.util.ConverterUtils;
import org.apache.hadoop.yarn.util.Records;

/** Calls the master of a running MapReduce job with its client token, and with altered ones. */
public class ClientTokens {
  static final YarnConfiguration CONF = new YarnConfiguration();

  /** The arguments are the application, and another user with its keytab. */
  public static void main(String[] args) throws Exception {
    ApplicationId id = ApplicationId.fromString(args[0]);
    ApplicationReport report = report(id);
    InetSocketAddress master = new InetSocketAddress(report.getHost(), report.getRpcPort());
    Token<?> own = ConverterUtils.convertFromYarn(report.getClientToAMToken(), master);
    ApplicationAttemptId attempt = report.getCurrentApplicationAttemptId();
    byte[] asRoot = new ClientToAMTokenIdentifier(attempt, "root").getBytes();
    byte[] ofNextAttempt =
        new ClientToAMTokenIdentifier(ApplicationAttemptId.newInstance(id, 2), report.getUser()).getBytes();
    System.out.println("own = " + call(id, master, own, own.getIdentifier(), own.getPassword()));
    System.out.println("forged = " + call(id, master, own, own.getIdentifier(), new byte[20]));
    System.out.println("renamed = " + call(id, master, own, asRoot, own.getPassword()));
    System.out.println("moved = " + call(id, master, own, ofNextAttempt, own.getPassword()));
    UserGroupInformation stranger = UserGroupInformation.loginUserFromKeytabAndReturnUGI(args[1], args[2]);
    ApplicationReport seen = stranger.doAs((PrivilegedExceptionAction<ApplicationReport>) () -> report(id));
    System.out.println("stranger = " + (seen.getClientToAMToken() == null ? "refused" : "served"));
    System.exit(0);
  }

  static ApplicationReport report(ApplicationId id) throws Exception {
    try (YarnClient client = YarnClient.createYarnClient()) {
      client.init(CONF);
      client.start();
      return client.getApplicationReport(id);
    }
  }

  static String call(ApplicationId id, InetSocketAddress master, Token<?> like, byte[] identifier, byte[] password)
      throws Exception {
    UserGroupInformation user = UserGroupInformation.createRemoteUser("somebody");
    user.addToken(new Token<>(identifier, password, like.getKind(), like.getService()));
    return user.doAs((PrivilegedExceptionAction<String>) () -> {
      GetJobReportRequest request = Records.newRecord(GetJobReportRequest.class);
      request.setJobId(TypeConverter.toYarn(TypeConverter.fromYarn(id)));
      try {
        ((MRClientProtocol) YarnRPC.create(CONF).getProxy(MRClientProtocol.class, master, CONF)).getJobReport(request);
        return "served";
      } catch (java.io.IOException failure) {
        return failure.toString().contains("DIGEST-MD5") ? "refused" : failure.toString();
      }
    });
  }
}
