import static org.apache.hadoop.yarn.api.records.ReservationRequestInterpreter.*;

import com.fasterxml.jackson.databind.*;
import java.net.*;
import java.nio.file.Files;
import java.util.*;
import java.util.function.*;
import org.apache.hadoop.yarn.api.*;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * Reservations on one node of 8 GB. The plan `plan` has 4 GB. `quota` has 2 GB, of which a user may have half at once, and
 * a quarter on average over an hour. `strict` has 1 GB, and kills at expiry. Times are shown in minutes after T.
 */
public class ReservationProbe extends Probe {
  static final long MINUTE = 60_000, HOUR = 60 * MINUTE, DAY = 24 * HOUR, T = (System.currentTimeMillis() / DAY + 2) * DAY;
  static final ApplicationClientProtocol BOB = client("bob"), CAROL = client("carol");
  static final String PLAN = "root.plan", QUOTA = "root.quota", STRICT = "root.strict";
  static final ReservationId NONE = ReservationId.newInstance(1, 1);
  static final List<ReservationId> MADE = new ArrayList<>();

  public static void main(String[] args) throws Exception {
    // Apache's plans learn of the node at the next tick.
    await(() -> outcome(() -> reserve(RM, STRICT, hour(gang(1, 10)))) instanceof ReservationId);
    forget();
    group("calls", ReservationProbe::calls);
    group("invalid", ReservationProbe::invalid);
    group("planning", ReservationProbe::planning);
    group("quota", ReservationProbe::quota);
    group("recurring", ReservationProbe::recurring);
    group("access", ReservationProbe::access);
    group("rest", ReservationProbe::rest);
    group("running", ReservationProbe::running);
    part("audit", ReservationProbe::audit);
  }

  static void group(String name, Step body) throws Exception {
    part(name, body);
    forget();
  }

  static void forget() {
    for (ReservationId id : MADE) outcome(() -> delete(CAROL, id));
    MADE.clear();
  }

  static void calls() throws Exception {
    ReservationId id = fresh();
    say("ids-count-up", fresh().getId() - id.getId());
    tries("submit", () -> submit(RM, PLAN, id, hour(gang(2, 10))));
    tries("submit-again", () -> submit(RM, PLAN, id, hour(gang(2, 10))));
    tries("submit-another-definition", () -> submit(RM, PLAN, id, hour(gang(3, 10))));
    var listed = list(RM, PLAN, id.toString(), 0, -1, true).get(0);
    fields("listed", listed, "User AcceptanceTime");
    fields("listed.definition", listed.getReservationDefinition(), "ReservationName RecurrenceExpression Priority");
    say("listed.definition-is-equal", listed.getReservationDefinition().equals(hour(gang(2, 10))));
    say("listed.room", room(listed, T));
    see("list-without-room", () -> room(list(RM, PLAN, "", 0, -1, false).get(0), T));
    see("list-by-short-name", () -> list(RM, "plan", "", 0, -1, false).size());
    see("list-another-plan", () -> list(RM, QUOTA, id.toString(), 0, -1, false).size());
    see("list-unknown-id", () -> list(RM, PLAN, NONE.toString(), 0, -1, false).size());
    see("list-id-ignores-times", () -> list(RM, PLAN, id.toString(), 1, 2, false).size());
    for (long[] span : new long[][] {{-10, -1}, {-10, 0}, {30, 40}, {59, 70}, {60, 70}, {20, 10}}) {
      see("list-from-" + span[0] + "-to-" + span[1], () -> list(RM, PLAN, "", T + span[0] * MINUTE, T + span[1] * MINUTE, false).size());
    }
    tries("update", () -> update(RM, id, hour(gang(4, 60))));
    see("updated", () -> room(id, PLAN, T));
    tries("update-beyond-the-plan", () -> update(RM, id, hour(gang(4, 60), gang(1, 1))));
    see("after-a-refused-update", () -> room(id, PLAN, T));
    tries("delete", () -> delete(RM, id));
    see("after-delete", () -> list(RM, PLAN, "", 0, -1, false).size());
    refuses("delete-again", () -> delete(RM, id));
    tries("an-id-of-the-clients-own", () -> submit(RM, PLAN, ReservationId.newInstance(7, 7), hour(gang(1, 10))));
  }

  static void invalid() throws Exception {
    var good = hour(gang(1, 10));
    tries("no-id", () -> RM.submitReservation(ReservationSubmissionRequest.newInstance(good, PLAN, null)));
    tries("no-definition", () -> reserve(RM, PLAN, null));
    for (String queue : Arrays.asList(null, "", "root.default", "root", "nowhere")) {
      tries("submit-to-" + show(queue), () -> reserve(RM, queue, good));
      tries("list-" + show(queue), () -> list(RM, queue, "", 0, -1, false));
    }
    attempt("deadline-has-passed", PLAN, changed(d -> { d.setArrival(1000); d.setDeadline(HOUR); }));
    attempt("deadline-before-arrival", PLAN, changed(d -> d.setArrival(T + 2 * HOUR)));
    attempt("no-requests", PLAN, hour());
    attempt("longer-than-the-window", PLAN, hour(gang(1, 61)));
    attempt("stages-longer-than-the-window", PLAN, define(R_ORDER, 0, 60, gang(1, 40), gang(1, 40)));
    attempt("gang-larger-than-the-plan", PLAN, hour(gang(5, 10)));
    attempt("no-containers", PLAN, hour(request(0, 1, 10)));
    attempt("no-concurrency", PLAN, hour(request(1, 0, 10)));
    attempt("half-a-gang", PLAN, hour(request(3, 2, 10)));
    attempt("container-above-the-maximum", PLAN, hour(ReservationRequest.newInstance(mb(3072), 1, 1, MINUTE)));
    refuses("no-duration", () -> reserve(RM, PLAN, hour(gang(1, 0))));
    for (String period : List.of("-1", "daily", "", "" + MINUTE, "" + 7 * HOUR, "" + 2 * DAY)) {
      attempt("period-" + show(period), PLAN, changed(d -> d.setRecurrenceExpression(period)));
    }
    tries("update-unknown", () -> update(RM, NONE, good));
    tries("update-without-id", () -> update(RM, null, good));
    tries("update-without-definition", () -> update(RM, reserve(RM, PLAN, good), null));
    tries("delete-unknown", () -> delete(RM, NONE));
    tries("delete-without-id", () -> delete(RM, null));
    tries("list-malformed-id", () -> list(RM, PLAN, "soon", 0, -1, false));
  }

  static void planning() throws Exception {
    alone("spread", hour(request(4, 1, 20)));
    alone("gangs", hour(request(12, 2, 20)));
    alone("one-gang-too-many", hour(request(14, 2, 20)));
    alone("all", hour(gang(3, 30), gang(2, 15), gang(1, 60)));
    alone("any", define(R_ANY, 0, 60, gang(5, 10), gang(1, 70), gang(2, 10), gang(1, 10)));
    alone("any-of-none", define(R_ANY, 0, 60, gang(5, 10), gang(1, 70)));
    alone("order", define(R_ORDER, 0, 60, request(2, 1, 10), gang(3, 10)));
    alone("order-no-gap", define(R_ORDER_NO_GAP, 0, 60, gang(2, 10), gang(3, 20)));
    alone("rounded-to-seconds", changed(d -> {
      d.setArrival(T + 1);
      d.getReservationRequests().getReservationResources().get(0).setDuration(MINUTE - 1);
    }));
    attempt("obstacle", PLAN, define(R_ALL, 10, 25, gang(4, 15)));
    alone("around-it", hour(gang(1, 15)));
    alone("between-the-slots", hour(gang(1, 35)));
    alone("no-stretch-long-enough", hour(gang(1, 36)));
    alone("order-around-it", define(R_ORDER, 0, 60, gang(1, 10), gang(1, 30)));
    alone("no-gap-around-it", define(R_ORDER_NO_GAP, 0, 60, gang(1, 10), gang(1, 20)));
  }

  static void quota() throws Exception {
    attempt("above-the-instantaneous-limit", QUOTA, hour(gang(2, 10)));
    attempt("at-it", QUOTA, define(R_ALL, 0, 20, gang(1, 20)));
    attempt("a-second-at-once", QUOTA, define(R_ALL, 0, 20, gang(1, 5)));
    see("another-user-at-once", () -> room(reserve(BOB, QUOTA, define(R_ALL, 0, 20, gang(1, 20))), QUOTA, T));
    attempt("above-the-average", QUOTA, define(R_ALL, 20, 40, gang(1, 20)));
    attempt("below-the-average", QUOTA, define(R_ALL, 20, 25, gang(1, 5)));
    attempt("hours-later", QUOTA, define(R_ALL, 180, 200, gang(1, 20)));
  }

  static void recurring() throws Exception {
    var every = define(R_ALL, 60, 120, gang(3, 30));
    every.setRecurrenceExpression("" + 6 * HOUR);
    ReservationId id = reserve(RM, PLAN, every);
    see("room", () -> room(id, PLAN, 0));
    alone("beside-a-later-turn", define(R_ALL, 420, 480, gang(2, 30)));
    alone("in-a-later-turn", define(R_ALL, 420, 450, gang(2, 30)));
    for (long from : new long[] {-300, 90, 200, 450}) {
      see("list-at-" + from, () -> list(RM, PLAN, "", T + from * MINUTE, T + (from + 1) * MINUTE, false).size());
    }
    var wrapping = define(R_ALL, 350, 370, gang(1, 20));
    wrapping.setRecurrenceExpression("" + 6 * HOUR);
    see("room-across-periods", () -> room(reserve(RM, QUOTA, wrapping), QUOTA, 0));
    var clash = define(R_ALL, 180, 210, gang(2, 30));
    clash.setRecurrenceExpression("" + 4 * HOUR);
    tries("meets-it-in-a-later-turn", () -> reserve(RM, PLAN, clash));
    clash.setRecurrenceExpression("" + 12 * HOUR);
    tries("never-meets-it", () -> reserve(RM, PLAN, clash));
  }

  static void access() throws Exception {
    var good = hour(gang(1, 10));
    ReservationId alices = reserve(RM, PLAN, good);
    for (String name : List.of("bob", "viewer", "admin", "alice", "carol")) {
      ApplicationClientProtocol user = client(name);
      tries(name + ".submit", () -> reserve(user, PLAN, good));
      tries(name + ".list", () -> list(user, PLAN, "", 0, -1, false));
      tries(name + ".list-alices", () -> list(user, PLAN, alices.toString(), 0, -1, false));
      tries(name + ".update-alices", () -> update(user, alices, good));
      if (!name.equals("alice")) tries(name + ".delete-alices", () -> delete(user, alices));
    }
  }

  static void rest() throws Exception {
    String definition = "'reservation-definition': {'arrival': " + T + ", 'deadline': " + (T + HOUR) + ", 'reservation-name': 'nightly',"
        + " 'reservation-requests': {'reservation-request-interpreter': 1, 'reservation-request':"
        + " [{'capability': {'memory': 1024, 'vCores': 1}, 'num-containers': 2, 'min-concurrency': 2, 'duration': 3600000}]}}";
    ReservationId made = fresh();
    MADE.add(made);
    String id = "'reservation-id': '" + made + "'", body = "{'queue': 'root.plan', " + id + ", " + definition + "}";
    http("new", "alice", "new-reservation", "");
    http("list-empty", "viewer", "list?queue=root.plan", null);
    http("submit-denied", "bob", "submit", body);
    http("submit", "alice", "submit", body);
    http("list-one", "viewer", "list?queue=root.plan", null);
    http("list-with-room", "viewer", "list?queue=root.plan&include-resource-allocations=true&reservation-id=" + made, null);
    http("list-later", "viewer", "list?queue=root.plan&start-time=" + (T + HOUR), null);
    http("list-denied", "bob", "list?queue=root.plan", null);
    http("list-default-queue", "viewer", "list", null);
    http("submit-without-definition", "alice", "submit", "{'queue': 'root.plan', " + id + "}");
    http("submit-without-id", "alice", "submit", "{'queue': 'root.plan', " + definition + "}");
    http("submit-to-a-plain-queue", "alice", "submit", body.replace("'root.plan'", "'default'"));
    http("update", "alice", "update", "{" + id + ", " + definition.replace("3600000", "1800000") + "}");
    see("updated", () -> room(made, PLAN, T));
    http("update-without-id", "alice", "update", "{" + definition + "}");
    http("delete-denied", "bob", "delete", "{" + id + "}");
    http("delete", "alice", "delete", "{" + id + "}");
    http("delete-unknown", "alice", "delete", "{'reservation-id': '" + NONE + "'}");
  }

  static void running() throws Exception {
    ReservationId later = reserve(RM, PLAN, hour(gang(1, 10))), open = reserve(RM, PLAN, fromNow(3, HOUR));
    see("before-the-window", () -> ending(start(PLAN, later)));
    see("unknown-reservation", () -> ending(start(PLAN, NONE)));
    see("another-plans-reservation", () -> ending(start(STRICT, open)));
    see("in-a-plain-queue", () -> where(start("root.default", open)));
    see("without-a-reservation", () -> where(start(PLAN, null)));
    await(() -> queue(PLAN).getChildQueues().stream().anyMatch(child -> child.getCapacity() == 0.75f));
    see("leaves", () -> each(queue(PLAN).getChildQueues(), q -> masked(q.getQueueName()).replace("root.", "") + " " + q.getCapacity()));
    Master master = Master.unmanaged(c -> { c.setQueue(PLAN); c.setReservationID(open); });
    master.register();
    say("in-the-window", where(master.app));
    tries("bob-in-alices", () -> submit(BOB, app(SLEEP, c -> { c.setQueue(PLAN); c.setReservationID(open); })));
    tries("bob-without-one", () -> submit(BOB, app(SLEEP, c -> c.setQueue(PLAN))));
    delete(RM, open);
    await(() -> queue(PLAN).getChildQueues().size() == 1);
    say("after-delete", where(master.app));

    ReservationId brief = reserve(RM, STRICT, fromNow(1, 5000));
    ApplicationId app = start(STRICT, brief);
    say("in-a-strict-window", where(app));
    say("at-its-end", ending(app));
    await(() -> queue(STRICT).getChildQueues().size() == 1);
    see("after-the-window", () -> ending(start(STRICT, brief)));
    see("listed-after-the-window", () -> list(RM, STRICT, brief.toString(), 0, -1, false).size());
  }

  static void audit() throws Exception {
    var lines = Files.readAllLines(DIR.resolve("rm.log")).stream().filter(line -> line.contains("Reservation Request\t"));
    var kinds = new TreeSet<>(lines.map(line -> line.replaceAll(".*\t(OPERATION=.*?)\t(TARGET=.*?)\t(RESULT=\\w+).*", "$1 $2 $3")).toList());
    int count = 0;
    for (String kind : new TreeSet<>(each(kinds, ReservationProbe::masked))) say("line-" + ++count, kind);
  }

  // ---- Definitions, in containers of 1 GB and in minutes

  static ReservationRequest request(int containers, int concurrency, long minutes) {
    return ReservationRequest.newInstance(mb(1024), containers, concurrency, minutes * MINUTE);
  }

  static ReservationRequest gang(int containers, long minutes) {
    return request(containers, containers, minutes);
  }

  static ReservationDefinition define(ReservationRequestInterpreter how, long from, long to, ReservationRequest... requests) {
    return ReservationDefinition.newInstance(T + from * MINUTE, T + to * MINUTE, ReservationRequests.newInstance(List.of(requests), how), "nightly");
  }

  static ReservationDefinition hour(ReservationRequest... requests) {
    return define(R_ALL, 0, 60, requests);
  }

  static ReservationDefinition changed(Consumer<ReservationDefinition> change) {
    var definition = hour(gang(1, 10));
    change.accept(definition);
    return definition;
  }

  static ReservationDefinition fromNow(int containers, long milliseconds) {
    var definition = hour(ReservationRequest.newInstance(mb(1024), containers, containers, milliseconds));
    definition.setArrival(System.currentTimeMillis());
    definition.setDeadline(definition.getArrival() + milliseconds + 1000);
    return definition;
  }

  // ---- Calls

  static ReservationId fresh() throws Exception {
    return RM.getNewReservation(GetNewReservationRequest.newInstance()).getReservationId();
  }

  static ReservationId submit(ApplicationClientProtocol as, String queue, ReservationId id, ReservationDefinition definition) throws Exception {
    as.submitReservation(ReservationSubmissionRequest.newInstance(definition, queue, id));
    MADE.add(id);
    return id;
  }

  static ReservationId reserve(ApplicationClientProtocol as, String queue, ReservationDefinition definition) throws Exception {
    return submit(as, queue, fresh(), definition);
  }

  static Object update(ApplicationClientProtocol as, ReservationId id, ReservationDefinition definition) throws Exception {
    return as.updateReservation(ReservationUpdateRequest.newInstance(definition, id));
  }

  static Object delete(ApplicationClientProtocol as, ReservationId id) throws Exception {
    return as.deleteReservation(ReservationDeleteRequest.newInstance(id));
  }

  static List<ReservationAllocationState> list(ApplicationClientProtocol as, String queue, String id, long from, long to, boolean room) throws Exception {
    return as.listReservations(ReservationListRequest.newInstance(queue, id, from, to, room)).getReservationAllocationState();
  }

  static ApplicationId start(String queue, ReservationId id) throws Exception {
    return submit(c -> { c.setQueue(queue); c.setReservationID(id); c.setUnmanagedAM(true); });
  }

  // ---- Observations

  static void attempt(String name, String queue, ReservationDefinition definition) throws Exception {
    see(name, () -> room(reserve(RM, queue, definition), queue, T));
  }

  /** Records the room that the definition gets, and gives it back. */
  static void alone(String name, ReservationDefinition definition) throws Exception {
    int before = MADE.size();
    attempt(name, PLAN, definition);
    if (MADE.size() > before) delete(RM, MADE.remove(before));
  }

  static String room(ReservationId id, String queue, long origin) throws Exception {
    return room(list(CAROL, queue, id.toString(), 0, -1, true).get(0), origin);
  }

  static String room(ReservationAllocationState listed, long origin) {
    var pieces = new ArrayList<>(listed.getResourceAllocationRequests());
    pieces.sort(Comparator.comparing(ResourceAllocationRequest::getStartTime));
    LongFunction<String> clock = time -> (time - origin) / MINUTE + (time % MINUTE == 0 ? "" : "m" + time % MINUTE + "ms");
    return String.join(", ", each(pieces, p -> clock.apply(p.getStartTime()) + "-" + clock.apply(p.getEndTime()) + ": " + show(p.getCapability())));
  }

  static String where(ApplicationId app) throws Exception {
    return state(app) + " in " + masked(report(app).getQueue());
  }

  static String masked(String text) {
    return text.replaceAll("reservation_\\d+_\\d+", "<reservation>");
  }

  /** Records the status, and the body or its exception's class. No body makes it a GET. */
  static void http(String name, String user, String path, String body) throws Exception {
    String url = "http://" + CONF.get(YarnConfiguration.RM_WEBAPP_ADDRESS) + "/ws/v1/cluster/reservation/" + path;
    var call = (HttpURLConnection) new java.net.URL(url + (path.contains("?") ? "&" : "?") + "user.name=" + user).openConnection(Proxy.NO_PROXY);
    call.setRequestProperty("Accept", "application/json");
    if (body != null) {
      call.setRequestProperty("Content-Type", "application/json");
      call.setDoOutput(true);
      call.getOutputStream().write(body.replace('\'', '"').getBytes());
    }
    int status = call.getResponseCode();
    JsonNode reply = new ObjectMapper().readTree(status < 400 ? call.getInputStream() : call.getErrorStream());
    say(name, status + " " + (status < 400 ? masked(sorted(reply)) : reply.at("/RemoteException/exception").asText()));
  }

  static String sorted(JsonNode json) {
    var parts = new ArrayList<String>();
    if (json.isArray()) json.forEach(item -> parts.add(sorted(item)));
    // The list of types is compared where resources are.
    json.fields().forEachRemaining(f -> parts.add(f.getKey() + ": " + (f.getKey().equals("resourceInformations") ? "..." : sorted(f.getValue()))));
    if (json.isObject()) Collections.sort(parts);
    return json.isArray() ? parts.toString() : json.isObject() ? "{" + String.join(", ", parts) + "}" : json.toString();
  }
}
