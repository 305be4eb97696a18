//! All that differs between operating systems. No other crate tests which one it runs on.

mod browser;
mod folder;
mod memory;
mod process;
mod socket_owner;

pub use browser::{
    CHROME, CHROMIUM, COMMON_GPU, INSTALL_CHROMIUM, USES_COMMAND_KEY, has_display, has_gpu,
};
pub use folder::{check_private, create_private_dir};
pub use memory::{release_free_memory, tune_allocator};
pub use process::{browser_command, interrupted, kill_group, wait_until_stdout_closes};
pub use socket_owner::is_peer_same_user;
