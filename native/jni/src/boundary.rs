//! The one way in from Java: errors and panics leave it as exceptions.

use std::any::Any;
use std::io;

use gridwright_core::{Error, NamedSetting};
use jni::errors::ErrorPolicy;
use jni::objects::JThrowable;
use jni::refs::Global;
use jni::strings::JNIString;
use jni::{Env, EnvUnowned, jni_str};

pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Engine(#[from] Error),
    /// An error for a user who has set properties, and has typed no options.
    #[error("{}", .0.message().spelled(as_property))]
    Configured(Error),
    #[error(transparent)]
    Jni(#[from] jni::errors::Error),
    #[error("the {0} is closed, or another call is using it")]
    Unavailable(&'static str),
}

/// An exception from a callback, on its way through the engine.
#[derive(Debug, thiserror::Error)]
#[error("{description}")]
pub struct Thrown {
    exception: Global<JThrowable<'static>>,
    description: String,
}

pub fn to_io(error: jni::errors::Error) -> io::Error {
    match error {
        jni::errors::Error::CaughtJavaException { exception, name, msg, .. } => {
            let kind = match name.rsplit('.').next() {
                Some("AccessControlException" | "AccessDeniedException") => {
                    io::ErrorKind::PermissionDenied
                }
                Some("FileNotFoundException" | "NoSuchFileException") => io::ErrorKind::NotFound,
                Some("FileAlreadyExistsException") => io::ErrorKind::AlreadyExists,
                Some("RemoteFileChangedException") => io::ErrorKind::StaleNetworkFileHandle,
                _ => io::ErrorKind::Other,
            };
            io::Error::new(kind, Thrown { exception, description: format!("{name}: {msg}") })
        }
        other => io::Error::other(other),
    }
}

fn as_property(named: &NamedSetting) -> String {
    let value = named.value.as_deref().or(named.setting.is_flag().then_some("true"));
    format!("gridwright.{}{}", named.name(), value.map_or(String::new(), |it| format!("={it}")))
}

/// Runs `body` for a caller whose settings are Hadoop's properties.
pub fn with_properties<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    body().map_err(|failure| {
        if let Failure::Engine(error) = failure { Failure::Configured(error) } else { failure }
    })
}

impl Failure {
    fn of_engine(&self) -> Option<&Error> {
        if let Self::Engine(error) | Self::Configured(error) = self { Some(error) } else { None }
    }

    fn thrown(&self) -> Option<&Thrown> {
        let Error::Io { source, .. } = self.of_engine()? else { return None };
        source.get_ref()?.downcast_ref()
    }
}

struct Throw;

impl<T: Default> ErrorPolicy<T, Failure> for Throw {
    type Captures<'local: 'method, 'method> = ();

    fn on_error<'local: 'method, 'method>(
        env: &mut Env<'local>,
        _: &mut (),
        failure: Failure,
    ) -> jni::errors::Result<T> {
        if env.exception_check() {
            return Ok(T::default());
        }
        let class = match failure.of_engine() {
            Some(Error::Usage(_)) => jni_str!("org/gridwright/internal/UsageException"),
            _ => jni_str!("java/io/IOException"),
        };
        let outcome = match failure.thrown() {
            Some(thrown) => env.throw(&thrown.exception),
            None => env.throw_new(class, JNIString::new(failure.to_string())),
        };
        // Throwing "fails" with the very exception that it leaves pending.
        outcome.or_else(|error| if env.exception_check() { Ok(()) } else { Err(error) })?;
        Ok(T::default())
    }

    fn on_panic<'local: 'method, 'method>(
        env: &mut Env<'local>,
        _: &mut (),
        panic: Box<dyn Any + Send>,
    ) -> jni::errors::Result<T> {
        Self::on_error(env, &mut (), Error::from_panic(panic).into())
    }
}

pub fn enter<'local, T: Default + 'local>(
    mut env: EnvUnowned<'local>,
    body: impl FnOnce(&mut Env<'local>) -> Result<T>,
) -> T {
    env.with_env(body).resolve::<Throw>()
}

/// Declares a static method of `Native`, whose body runs inside [`enter`].
macro_rules! native {
    (fn $name:ident<$local:lifetime>($env:pat_param $(, $arg:ident: $type:ty)*) -> $result:ty $body:block) => {
        #[unsafe(export_name = concat!("Java_org_gridwright_internal_Native_", stringify!($name)))]
        #[allow(non_snake_case, reason = "it is the Java method's name")]
        extern "system" fn $name<$local>(
            env: jni::EnvUnowned<$local>,
            _class: jni::objects::JClass<$local>,
            $($arg: $type),*
        ) -> $result {
            $crate::boundary::enter(env, |$env| $body)
        }
    };
}
pub(crate) use native;
