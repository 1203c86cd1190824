"""SQL text for values: quoting, spelling, casting and cleaning. Nothing here touches a database."""
