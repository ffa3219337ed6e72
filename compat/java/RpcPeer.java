import java.io.DataInput;
import java.io.DataOutput;
import java.io.File;
import java.io.IOException;
import java.lang.annotation.Annotation;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.security.PrivilegedExceptionAction;
import java.util.Arrays;
import java.util.Collection;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.VLongWritable;
import org.apache.hadoop.ipc.ProtobufRpcEngine2;
import org.apache.hadoop.ipc.ProtocolInfo;
import org.apache.hadoop.ipc.ProtocolSignature;
import org.apache.hadoop.ipc.RPC;
import org.apache.hadoop.ipc.RemoteException;
import org.apache.hadoop.ipc.VersionedProtocol;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.KerberosInfo;
import org.apache.hadoop.security.SecurityInfo;
import org.apache.hadoop.security.SecurityUtil;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.SecretManager;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.security.token.TokenIdentifier;
import org.apache.hadoop.security.token.TokenInfo;
import org.apache.hadoop.security.token.TokenSelector;
import org.apache.hadoop.tools.proto.GetUserMappingsProtocolProtos.GetGroupsForUserRequestProto;
import org.apache.hadoop.tools.proto.GetUserMappingsProtocolProtos.GetUserMappingsProtocolService;
import org.apache.hadoop.tools.protocolPB.GetUserMappingsProtocolPB;
import org.apache.hadoop.tools.protocolPB.GetUserMappingsProtocolServerSideTranslatorPB;

/**
 * Apache's RPC client and server, on both engines, as the counterpart of the `java_peer` example of hadoop-rpc.
 *
 * <p>`serve` and `call` do what they do there. `write-credentials WRITABLE PROTOBUF` writes a file in each format, and
 * `read-credentials FILE...` prints what files hold.
 */
public class RpcPeer {
  static final Text KIND = new Text("NAME");

  @ProtocolInfo(protocolName = "example.Desk", protocolVersion = 7)
  public interface Desk extends VersionedProtocol {
    String describe(boolean flag, byte small, char letter, short medium, float fraction) throws IOException;
    long add(int left, long right) throws IOException;
    double add(double[][] rows) throws IOException;
    int[] reverse(int[] values) throws IOException;
    byte[] reverse(byte[] values) throws IOException;
    String[] reverse(String[] values) throws IOException;
    Text label(String text) throws IOException;
    VLongWritable negate(VLongWritable value) throws IOException;
    void check(Text complaint) throws IOException;
  }

  static class Clerk implements Desk {
    public String describe(boolean flag, byte small, char letter, short medium, float fraction) {
      return flag + " " + small + " " + letter + " " + medium + " " + fraction;
    }

    public long add(int left, long right) {
      return left + right;
    }

    public double add(double[][] rows) {
      return Arrays.stream(rows).flatMapToDouble(Arrays::stream).sum();
    }

    public int[] reverse(int[] values) {
      return IntStream.rangeClosed(1, values.length).map(i -> values[values.length - i]).toArray();
    }

    public byte[] reverse(byte[] values) {
      byte[] reversed = new byte[values.length];
      IntStream.range(0, values.length).forEach(i -> reversed[i] = values[values.length - 1 - i]);
      return reversed;
    }

    public String[] reverse(String[] values) {
      return IntStream.rangeClosed(1, values.length).mapToObj(i -> values[values.length - i]).toArray(String[]::new);
    }

    public Text label(String text) {
      return text == null ? null : new Text(text);
    }

    public VLongWritable negate(VLongWritable value) {
      return new VLongWritable(-value.get());
    }

    public void check(Text complaint) throws IOException {
      if (complaint.getLength() > 0) throw new IOException(complaint.toString());
    }

    public long getProtocolVersion(String protocol, long clientVersion) {
      return 7;
    }

    public ProtocolSignature getProtocolSignature(String protocol, long clientVersion, int hash) {
      return new ProtocolSignature(7, null);
    }
  }

  /** A token's identifier is its user's name. */
  static class Name extends TokenIdentifier {
    final Text user = new Text();

    public Text getKind() {
      return KIND;
    }

    public UserGroupInformation getUser() {
      return UserGroupInformation.createRemoteUser(user.toString());
    }

    public void write(DataOutput out) throws IOException {
      user.write(out);
    }

    public void readFields(DataInput in) throws IOException {
      user.readFields(in);
    }
  }

  static class Names extends SecretManager<Name> {
    protected byte[] createPassword(Name name) {
      return createPassword(name.getBytes(), createSecretKey("master key".getBytes(StandardCharsets.UTF_8)));
    }

    public byte[] retrievePassword(Name name) throws InvalidToken {
      if (name.user.toString().equals("expired")) throw new InvalidToken("no such token");
      return createPassword(name);
    }

    public Name createIdentifier() {
      return new Name();
    }
  }

  public static class NameSelector implements TokenSelector<TokenIdentifier> {
    @SuppressWarnings("unchecked")
    public Token<TokenIdentifier> selectToken(Text service, Collection<Token<? extends TokenIdentifier>> tokens) {
      return (Token<TokenIdentifier>) tokens.stream().filter(t -> t.getKind().equals(KIND)).findAny().orElse(null);
    }
  }

  /** Has the client offer our tokens to every protocol. */
  static class NamesEverywhere extends SecurityInfo implements TokenInfo {
    public KerberosInfo getKerberosInfo(Class<?> protocol, Configuration conf) {
      return null;
    }

    public TokenInfo getTokenInfo(Class<?> protocol, Configuration conf) {
      return this;
    }

    public Class<NameSelector> value() {
      return NameSelector.class;
    }

    public Class<? extends Annotation> annotationType() {
      return TokenInfo.class;
    }
  }

  static Token<Name> token(String user) {
    Name name = new Name();
    name.user.set(user);
    return new Token<>(name, new Names());
  }

  static Configuration configuration(String authentication) {
    Configuration conf = new Configuration();
    conf.set("hadoop.security.authentication", authentication);
    RPC.setProtocolEngine(conf, GetUserMappingsProtocolPB.class, ProtobufRpcEngine2.class);
    return conf;
  }

  static int start(RPC.Builder builder) throws IOException {
    RPC.Server server = builder.setBindAddress("127.0.0.1").setPort(0).build();
    server.start();
    return server.getPort();
  }

  /** The "groups" are the name that was asked for, the caller, and how it authenticated. */
  static RPC.Builder groups(String authentication) {
    GetUserMappingsProtocolPB service = new GetUserMappingsProtocolServerSideTranslatorPB(asked -> {
      UserGroupInformation caller = UserGroupInformation.getCurrentUser();
      return new String[] {asked, caller.getUserName(), caller.getAuthenticationMethod().name()};
    });
    return new RPC.Builder(configuration(authentication))
        .setProtocol(GetUserMappingsProtocolPB.class)
        .setInstance(GetUserMappingsProtocolService.newReflectiveBlockingService(service))
        .setSecretManager(new Names());
  }

  static void serve() throws IOException {
    int desk = start(new RPC.Builder(configuration("simple")).setProtocol(Desk.class).setInstance(new Clerk()));
    System.out.println(desk + " " + start(groups("token")) + " " + start(groups("simple")));
    while (System.in.read() >= 0) {}
  }

  static void show(String name, Callable<Object> call) {
    String outcome;
    try {
      outcome = String.valueOf(call.call());
    } catch (Exception failure) {
      Throwable cause = failure;
      while (!(cause instanceof RemoteException) && cause.getCause() != null) cause = cause.getCause();
      outcome = cause instanceof RemoteException ? "throws " + ((RemoteException) cause).getClassName() : "" + failure;
    }
    System.out.println(name + " = " + outcome);
  }

  static <T> T proxy(Class<T> protocol, String port, Token<?>... tokens) throws Exception {
    UserGroupInformation alice = UserGroupInformation.createRemoteUser("alice");
    for (Token<?> token : tokens) alice.addToken(token);
    InetSocketAddress address = new InetSocketAddress("127.0.0.1", Integer.parseInt(port));
    long version = RPC.getProtocolVersion(protocol);
    return alice.doAs(
        (PrivilegedExceptionAction<T>) () -> RPC.getProxy(protocol, version, address, configuration("simple")));
  }

  static void callDesk(String port, String protobufPort) throws Exception {
    Desk desk = proxy(Desk.class, port);
    show("primitives", () -> desk.describe(true, (byte) -2, '€', (short) -300, 1.5f));
    show("add", () -> desk.add(-1, 1L << 40));
    show("rows", () -> desk.add(new double[][] {{0.5, 1}, {}, {2}}));
    show("ints", () -> Arrays.toString(desk.reverse(new int[] {1, -2, Integer.MAX_VALUE})));
    show("bytes", () -> Arrays.toString(desk.reverse(new byte[] {1, 2, 3})));
    show("strings", () -> Arrays.toString(desk.reverse(new String[] {"é🐑", null, "b"})));
    show("text", () -> desk.label("é🐑"));
    show("null", () -> desk.label(null));
    show("writable", () -> desk.negate(new VLongWritable(1L << 33)));
    show("void", () -> check(desk, ""));
    show("exception", () -> check(desk, "no"));
    show("wrong-port", () -> proxy(Desk.class, protobufPort).add(1, 2));
    show("version", () -> desk.getProtocolVersion("example.Desk", 7));
  }

  static String check(Desk desk, String complaint) throws IOException {
    desk.check(new Text(complaint));
    return "done";
  }

  static void showGroups(String name, String port, Token<?>... tokens) {
    GetGroupsForUserRequestProto request = GetGroupsForUserRequestProto.newBuilder().setUser("asked").build();
    Class<GetUserMappingsProtocolPB> protocol = GetUserMappingsProtocolPB.class;
    show(name, () -> proxy(protocol, port, tokens).getGroupsForUser(null, request).getGroupsList());
  }

  static void callGroups(String writablePort, String tokenPort, String mixedPort) {
    Token<Name> forged = token("bob");
    forged.setPassword(new byte[] {1});
    Token<Name> unrelated = token("bob");
    unrelated.setKind(new Text("OTHER"));
    showGroups("token", tokenPort, token("bob"));
    showGroups("wrong-password", tokenPort, forged);
    showGroups("expired", tokenPort, token("expired"));
    showGroups("no-token", tokenPort);
    showGroups("mixed.token", mixedPort, token("bob"));
    showGroups("mixed.simple", mixedPort);
    showGroups("unwanted-token", writablePort, token("bob"));
    showGroups("mixed.unrelated-token", mixedPort, unrelated);
  }

  static void writeCredentials(String writable, String protobuf) throws IOException {
    Credentials credentials = new Credentials();
    Token<Name> token = token("bob-é".repeat(40));
    token.setService(new Text("127.0.0.1:8032"));
    credentials.addToken(new Text("bob"), token);
    credentials.addSecretKey(new Text("key"), new byte[] {0, -1, 2});
    credentials.writeTokenStorageFile(new Path(writable), new Configuration(), Credentials.SerializedFormat.WRITABLE);
    credentials.writeTokenStorageFile(new Path(protobuf), new Configuration(), Credentials.SerializedFormat.PROTOBUF);
    System.out.println("bob = " + token.encodeToUrlString());
  }

  static void readCredentials(String file) throws IOException {
    Credentials credentials = Credentials.readTokenStorageFile(new File(file), new Configuration());
    Token<?> added = credentials.getToken(new Text("added"));
    Token<Name> expected = token("alice");
    expected.setService(new Text("rust"));
    show("bob", () -> credentials.getToken(new Text("bob")).encodeToUrlString());
    show("added", () -> added.equals(expected));
    show("key", () -> Arrays.toString(credentials.getSecretKey(new Text("key"))));
  }

  public static void main(String[] args) throws Exception {
    SecurityUtil.setSecurityInfoProviders(new NamesEverywhere());
    switch (args[0]) {
      case "serve":
        serve();
        break;
      case "call":
        callDesk(args[1], args[3]);
        callGroups(args[1], args[2], args[3]);
        break;
      case "write-credentials":
        writeCredentials(args[1], args[2]);
        break;
      case "read-credentials":
        for (String file : Arrays.copyOfRange(args, 1, args.length)) readCredentials(file);
        break;
      default:
        throw new IllegalArgumentException(args[0]);
    }
    System.exit(0);
  }
}
