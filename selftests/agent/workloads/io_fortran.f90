! SPDX-License-Identifier: GPL-2.0
subroutine save()
  real(8) :: values(1000) = 1
  open(10, file='data', access='stream')
  write(10) values
  close(10)
end subroutine

subroutine load()
  real(8) :: values(1000)
  open(10, file='data', access='stream')
  read(10) values
  close(10)
end subroutine

program io_fortran
  call save()
  call load()
end program
