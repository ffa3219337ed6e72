import java.lang.annotation.Annotation;
import java.lang.reflect.Method;
import javax.ws.rs.HttpMethod;
import javax.ws.rs.Path;
import org.apache.hadoop.yarn.server.nodemanager.webapp.NMWebServices;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.RMWebServices;

/** Prints `route METHOD PATH` for each REST resource that Apache's daemons declare. */
public class RestRoutes {
  public static void main(String[] args) {
    for (Class<?> service : new Class<?>[] {RMWebServices.class, NMWebServices.class}) {
      String root = service.getAnnotation(Path.class).value();
      for (Method handler : service.getMethods()) {
        Path path = handler.getAnnotation(Path.class);
        for (Annotation annotation : handler.getAnnotations()) {
          HttpMethod method = annotation.annotationType().getAnnotation(HttpMethod.class);
          if (method != null) System.out.println("route " + method.value() + " " + root + (path == null ? "" : path.value()));
        }
      }
    }
  }
}
