"""A key combination that works while another program has the focus. No other key is kept."""
