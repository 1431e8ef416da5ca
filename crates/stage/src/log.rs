//! Printing that cannot fail. `println!` panics once its reader has gone, as after `| head`, and that must cost no work.

/// Prints a result on stdout, like `println!`.
#[macro_export]
macro_rules! say {
    ($($arguments:tt)*) => {{
        let _ = ::std::io::Write::write_all(&mut ::std::io::stdout(), (::std::format!($($arguments)*) + "\n").as_bytes());
    }};
}

/// Prints progress or a warning on stderr, like `eprintln!`. It is one write, so processes can share a log.
#[macro_export]
macro_rules! note {
    ($($arguments:tt)*) => {{
        let _ = ::std::io::Write::write_all(&mut ::std::io::stderr(), (::std::format!($($arguments)*) + "\n").as_bytes());
    }};
}
