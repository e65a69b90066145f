from yaoyao.cli import main

main(prog_name="yaoyao")
