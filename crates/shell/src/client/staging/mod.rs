//! Puts a job's files where the nodes can fetch them, and takes them away afterwards.

mod folder;
mod parcel;
mod resourcemanager;

use ironwool_client::model::{ApplicationId, LocalResource, ResourceKind, Visibility};
use ironwool_client::{ClusterClient, Config, Site};
use ironwool_settings::StagingPlace;
use tokio::sync::SetOnce;

use self::folder::Folder;
use self::parcel::Parcel;
use self::resourcemanager::Area;
use crate::{Console, Error};

/// Where one job's files go. Until it is opened, and on some sites after that, they stay in place.
#[derive(Default)]
pub(super) struct Staging(SetOnce<Place>);

enum Place {
    Folder(Folder),
    Area(Area),
}

impl Staging {
    pub(super) async fn open(
        &self,
        site: &Site,
        config: &Config,
        cluster: &ClusterClient,
        id: ApplicationId,
        console: &Console,
    ) -> Result<(), Error> {
        let place = match StagingPlace::from_site(site).map_err(refused)? {
            StagingPlace::InPlace => return Ok(()),
            StagingPlace::Home => Place::Folder(Folder::new(site, None, cluster.user(), id)?),
            StagingPlace::Folder(url) => {
                Place::Folder(Folder::new(site, Some(&url), cluster.user(), id)?)
            }
            StagingPlace::ResourceManager { required } => {
                match Area::find(site, config, cluster).await {
                    Ok(area) => Place::Area(area),
                    Err(error) if required => return Err(error),
                    Err(error) => {
                        console
                            .say(format!("{error}, so nodes read the files at this host's paths"))
                            .await;
                        return Ok(());
                    }
                }
            }
        };
        self.0.set(place).map_err(|_| refused("the files of a job are staged only once"))
    }

    /// Uploads a local file or folder, and makes `resource` describe the copy. A private resource
    /// outlasts the job, and is uploaded only if no earlier job has.
    pub(super) async fn publish(&self, resource: &mut LocalResource) -> Result<(), Error> {
        let Some(place) = self.0.get() else { return Ok(()) };
        let path = resource.url.path.clone();
        let lasts = resource.visibility == Visibility::Private;
        let parcel = blocking(move || Parcel::of(&path, lasts)).await?;
        if parcel.is_packed_folder {
            resource.kind = ResourceKind::Archive;
        }
        resource.size = parcel.bytes.try_into().unwrap_or(-1);
        (resource.url, resource.modified) = match place {
            Place::Folder(folder) => folder.upload(parcel).await?,
            Place::Area(area) => area.upload(parcel).await?,
        };
        Ok(())
    }

    /// Never ends.
    pub(super) async fn keep_alive<T>(&self) -> T {
        if let Place::Area(area) = self.0.wait().await {
            area.keep_alive().await;
        }
        std::future::pending().await
    }

    pub(super) async fn clear(&self) -> Result<(), Error> {
        match self.0.get() {
            Some(Place::Folder(folder)) => folder.clear().await,
            Some(Place::Area(area)) => area.clear().await,
            None => Ok(()),
        }
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(refused)?
}

fn refused(why: impl ToString) -> Error {
    Error::Refused(why.to_string())
}
