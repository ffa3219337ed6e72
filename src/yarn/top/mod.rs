//! `top`: the cluster's load and its applications, live on a terminal and once anywhere else.

mod columns;
mod screen;
mod snapshot;
mod terminal;

use std::io::{self, IsTerminal};
use std::time::Duration;

use ironwool_client::ClusterClient;
use ironwool_client::internal::web_client;
use tokio::sync::mpsc;

use self::screen::{Screen, Size};
use self::snapshot::{Scope, Snapshot};
use self::terminal::{Input, Terminal};
use super::application::named;
use super::session::{ClusterCommand, Options, Session};

/// Watch the cluster's load and its applications
#[derive(clap::Args)]
#[command(after_help = "On a terminal, press h for the keys. Anywhere else, one frame is printed.")]
pub(crate) struct Args {
    /// Only these queues
    #[arg(long, value_delimiter = ',')]
    queues: Vec<String>,

    /// Only the applications of these users
    #[arg(long, value_delimiter = ',')]
    users: Vec<String>,

    /// Only the applications of these types
    #[arg(long, value_delimiter = ',')]
    types: Vec<String>,

    /// The width [default: the terminal's, else no limit]
    #[arg(long)]
    cols: Option<u16>,

    /// The height [default: the terminal's, else no limit]
    #[arg(long)]
    rows: Option<u16>,

    /// The time between frames
    #[arg(long, value_name = "SECONDS", default_value_t = 3)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    delay: u32,

    #[command(flatten)]
    options: Options,
}

/// What the ResourceManager last said, or why it said nothing.
type News = Result<Snapshot, String>;

impl ClusterCommand for Args {
    fn options(&self) -> &Options {
        &self.options
    }

    async fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let set = |words| named(words).map(str::to_owned).collect();
        let scope = Scope {
            queues: set(&self.queues),
            users: set(&self.users),
            types: set(&self.types),
            resource_managers: session.settings.resource_managers.clone(),
            web: web_client(&session.config)?,
        };
        let screen = Screen::new(scope.fetch(&session.cluster).await?);
        if io::stdout().is_terminal() && !session.out.is_json() {
            return self.show_live(session, &scope, screen).await;
        }
        session.out.json(|| screen.to_json());
        let size = self.size(Size { columns: usize::MAX, rows: usize::MAX });
        screen.lines(size).iter().for_each(|line| session.out.line(&line.text));
        Ok(())
    }
}

impl Args {
    fn size(&self, natural: Size) -> Size {
        Size {
            columns: self.cols.map_or(natural.columns, usize::from),
            rows: self.rows.map_or(natural.rows, usize::from),
        }
    }

    async fn show_live(
        &self,
        session: &Session,
        scope: &Scope,
        mut screen: Screen,
    ) -> anyhow::Result<()> {
        let (reporter, mut news) = mpsc::channel::<News>(1);
        let notices = reporter.clone();
        let config = session.config.clone().on_retry(move |error, _| {
            let _ = notices.try_send(Err(error.to_string()));
        });
        let mut refreshing = std::pin::pin!(async {
            let cluster = ClusterClient::new(&config);
            loop {
                tokio::time::sleep(Duration::from_secs(self.delay.into())).await;
                let fetched = scope.fetch(&cluster).await.map_err(|error| format!("{error:#}"));
                let _ = reporter.send(fetched).await;
            }
        });
        let mut terminal = Terminal::take()?;
        loop {
            terminal.draw(&screen.lines(self.size(terminal.size())))?;
            tokio::select! {
                () = &mut refreshing => {}
                Some(news) = news.recv() => screen.update(news),
                input = terminal.input() => match input {
                    Input::Key(key) if screen.press(key).is_continue() => {}
                    Input::Resized => {}
                    Input::Key(_) | Input::Stop => return Ok(()),
                },
            }
        }
    }
}
